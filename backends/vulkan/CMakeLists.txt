if(TARGET opcert_kernels_vulkan)
  opcert_plugin(vulkan backends SOURCES plugin.cc LINK opcert_adapter opcert_kernels_vulkan)
  target_compile_definitions(opcert_vulkan_plugin PRIVATE OPCERT_VERSION="${PROJECT_VERSION}")
endif()
