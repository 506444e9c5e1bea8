if(OPCERT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
# Debian's oneDNN package stops the configuration if it cannot find OpenCL.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  find_package(dnnl CONFIG QUIET)
endif()
if(NOT dnnl_FOUND OR dnnl_VERSION VERSION_LESS 2.6)
  message(STATUS "The onednn port is left out: it needs oneDNN 2.6 or later (libdnnl-dev, ocl-icd-opencl-dev)")
  return()
endif()

opcert_plugin(onednn ports SOURCES linear_ops.cc other_ops.cc plan.cc plugin.cc LINK DNNL::dnnl)
# The findings are bugs of version 2.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND dnnl_VERSION_MAJOR EQUAL 2)
  opcert_test(onednn_findings_test SOURCES findings_test.cc LINK DNNL::dnnl)
endif()
