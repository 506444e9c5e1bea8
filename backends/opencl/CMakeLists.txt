if(TARGET opcert_kernels_opencl)
  opcert_plugin(opencl backends SOURCES plugin.cc LINK opcert_adapter opcert_kernels_opencl)
endif()
