cmake_minimum_required(VERSION 3.25)
project(opcert VERSION 1.0.0 LANGUAGES C CXX
  DESCRIPTION "Differential conformance harness for neural-network operators")

option(OPCERT_WERROR "Treat warnings as errors" OFF)
option(OPCERT_SANITIZE "Build with ASan and UBSan" OFF)
option(OPCERT_HARNESS "Build the harness; off leaves the worker and plugins, for another device" ON)
include(CMakeDependentOption)
cmake_dependent_option(OPCERT_TESTS "Build opcert's own tests" ${PROJECT_IS_TOP_LEVEL}
  OPCERT_HARNESS OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

include(ci/cmake/Targets.cmake)

if(OPCERT_HARNESS)
  find_package(fmt REQUIRED)
  add_subdirectory(reference)
  add_subdirectory(generators)
endif()
add_subdirectory(kernels)
add_subdirectory(backends)
if(OPCERT_HARNESS)
  add_subdirectory(suites)
endif()

include(ci/cmake/Package.cmake)
