if(NOT TARGET opcert_kernels_cpu)
  return()
endif()
opcert_plugin(cpu backends SOURCES plugin.cc LINK opcert_adapter opcert_kernels_cpu)
