find_package(hwy CONFIG QUIET)
if(NOT hwy_FOUND)
  message(STATUS "No cpu backend: it needs Highway (libhwy-dev)")
  return()
endif()
opcert_library(opcert_kernels_cpu PUBLIC opcert_kernels_common Threads::Threads PRIVATE hwy::hwy)

# These settings are for the whole library, so that every file sees the same targets. One SVE
# target serves every length of vector, and the kernels use nothing that SVE2 adds.
target_compile_definitions(opcert_kernels_cpu PRIVATE
  "HWY_DISABLED_TARGETS=(HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")
# The kernels need real vectors, so the x86 baseline is SSSE3 rather than Highway's scalar target.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(opcert_kernels_cpu PRIVATE -mssse3)
endif()
if(OPCERT_SANITIZE)
  target_compile_definitions(opcert_kernels_cpu PRIVATE HWY_COMPILE_ONLY_STATIC)
endif()
