add_library(opcert_backend INTERFACE)
add_library(opcert::backend ALIAS opcert_backend)
target_include_directories(opcert_backend INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
install(DIRECTORY include/ DESTINATION include)

opcert_add_subdirectories()
