opcert_library(opcert_worker_core PUBLIC opcert::backend Threads::Threads ${CMAKE_DL_LIBS})
# The module below compiles it again, so the linker must be able to leave it out.
set_property(SOURCE serve.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(opcert-worker main.cc)
target_link_libraries(opcert-worker PRIVATE opcert_worker_core)

# For hosts in other languages, which call opcert_worker_serve.
add_library(opcert_worker MODULE serve.cc)
target_link_libraries(opcert_worker PRIVATE opcert_worker_core)

set(directory ${PROJECT_BINARY_DIR}/${OPCERT_LIB_DIR})
set_target_properties(opcert-worker opcert_worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${directory} LIBRARY_OUTPUT_DIRECTORY ${directory})
install(TARGETS opcert-worker opcert_worker DESTINATION ${OPCERT_LIB_DIR})
add_dependencies(opcert_runtime opcert-worker opcert_worker)
