if(OPCERT_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()
# Debian's oneDNN package stops the configuration if it cannot find OpenCL.
find_package(OpenCL QUIET)
if(OpenCL_FOUND)
  # oneDNN 3 has another API for descriptors and quantization.
  find_package(dnnl 2.6 CONFIG QUIET)
endif()
if(NOT dnnl_FOUND OR dnnl_VERSION_MAJOR GREATER 2)
  message(STATUS "The onednn port is left out: it needs oneDNN 2 (libdnnl-dev, ocl-icd-opencl-dev)")
  return()
endif()

opcert_plugin(onednn ports SOURCES linear_ops.cc other_ops.cc plan.cc plugin.cc LINK DNNL::dnnl)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  opcert_test(onednn_findings_test SOURCES findings_test.cc LINK DNNL::dnnl)
endif()
