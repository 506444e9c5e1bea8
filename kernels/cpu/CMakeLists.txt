find_package(hwy CONFIG QUIET)
if(NOT hwy_FOUND)
  message(STATUS "No cpu backend: it needs Highway (libhwy-dev)")
  return()
endif()
opcert_library(opcert_kernels_cpu PUBLIC opcert_kernels_common Threads::Threads PRIVATE hwy::hwy)

# The kernels need real vectors, so the x86 baseline is SSSE3 rather than Highway's scalar target.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  set_property(SOURCE isa.cc APPEND PROPERTY COMPILE_OPTIONS -mssse3)
endif()
if(OPCERT_SANITIZE)
  set_property(SOURCE isa.cc APPEND PROPERTY COMPILE_DEFINITIONS HWY_COMPILE_ONLY_STATIC)
endif()
