add_library(opcert_gtest INTERFACE)
add_library(opcert::gtest ALIAS opcert_gtest)
set_target_properties(opcert_gtest PROPERTIES EXPORT_NAME gtest)
target_compile_features(opcert_gtest INTERFACE cxx_std_17)
target_include_directories(opcert_gtest INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
install(DIRECTORY include/ DESTINATION include)
install(FILES opcertTests.cmake DESTINATION lib/cmake/opcert)

include(opcertTests.cmake)

if(OPCERT_TESTS)
  # Listing the ops makes one that the backend stops supporting a failure rather than a skip.
  file(GLOB ops RELATIVE ${PROJECT_SOURCE_DIR}/reference/ops ${PROJECT_SOURCE_DIR}/reference/ops/*.cc)
  list(FILTER ops EXCLUDE REGEX "_test\\.cc$")
  list(TRANSFORM ops REPLACE "\\.cc$" "")
  opcert_add_tests(cpu_conformance BACKEND cpu OPS ${ops} ARGS --cases 100 --jobs 1)
  target_compile_options(cpu_conformance PRIVATE -O0)
endif()
