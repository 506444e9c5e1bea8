cmake_minimum_required(VERSION 3.25)
project(swiglu LANGUAGES CXX)
find_package(opcert 1 REQUIRED)
find_package(GTest REQUIRED)

add_executable(swiglu_test swiglu_test.cc)
target_link_libraries(swiglu_test PRIVATE opcert::ops GTest::gmock GTest::gtest_main)

enable_testing()
gtest_discover_tests(swiglu_test)
