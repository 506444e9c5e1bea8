# One shared library, so that a user needs none of the packages that opcert is built with. It has
# all of reference/, since a definition may use any primitive.
add_library(opcert_ops SHARED
  check_kernel.cc kernel_call.cc kernel_worker.cc $<TARGET_OBJECTS:opcert_reference>)
add_library(opcert::ops ALIAS opcert_ops)
set_target_properties(opcert_ops PROPERTIES EXPORT_NAME ops
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${OPCERT_LIB_DIR})
target_link_libraries(opcert_ops PUBLIC opcert::backend PRIVATE opcert_run)
target_link_options(opcert_ops PRIVATE LINKER:--exclude-libs,ALL)
target_compile_features(opcert_ops PUBLIC cxx_std_20)
target_include_directories(opcert_ops PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/layers/reference>
  $<INSTALL_INTERFACE:include> $<INSTALL_INTERFACE:include/opcert/ops>)

install(DIRECTORY include/ DESTINATION include)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/reference DESTINATION include/opcert/ops
  FILES_MATCHING PATTERN *.h PATTERN ops EXCLUDE)
install(DIRECTORY example DESTINATION ${OPCERT_DATA_DIR})

opcert_test(opcert_ops_test SOURCES check_kernel_test.cc example/swiglu_test.cc LINK opcert::ops)
