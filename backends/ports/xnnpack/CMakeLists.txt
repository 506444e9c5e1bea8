if(OPCERT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
find_library(OPCERT_XNNPACK XNNPACK)
find_library(OPCERT_CPUINFO cpuinfo)
find_file(OPCERT_XNNPACK_HEADER xnnpack.h)
find_file(OPCERT_PTHREADPOOL_HEADER pthreadpool.h)
if(OPCERT_XNNPACK_HEADER)
  # Later snapshots split setup into reshape and setup.
  file(STRINGS ${OPCERT_XNNPACK_HEADER} later_api REGEX "xnn_caches_t|xnn_reshape_")
endif()
if(NOT (OPCERT_XNNPACK AND OPCERT_CPUINFO AND OPCERT_XNNPACK_HEADER AND OPCERT_PTHREADPOOL_HEADER)
    OR later_api)
  message(STATUS "The xnnpack port is left out: it needs Debian 12's XNNPACK (ci/setup ports)")
  return()
endif()

opcert_plugin(xnnpack ports SOURCES linear_ops.cc other_ops.cc plugin.cc
  LINK ${OPCERT_XNNPACK} ${OPCERT_CPUINFO})

# XNNPACK has no version of its own.
execute_process(COMMAND dpkg-query --show "--showformat=\${Version}" libxnnpack-dev
  OUTPUT_VARIABLE version ERROR_QUIET)
set_source_files_properties(plugin.cc PROPERTIES COMPILE_DEFINITIONS XNNPACK_VERSION="${version}")

opcert_test(xnnpack_findings_test SOURCES findings_test.cc LINK ${OPCERT_XNNPACK} ${OPCERT_CPUINFO})
