add_library(opcert_gtest INTERFACE)
add_library(opcert::gtest ALIAS opcert_gtest)
set_target_properties(opcert_gtest PROPERTIES EXPORT_NAME gtest)
target_compile_features(opcert_gtest INTERFACE cxx_std_17)
target_include_directories(opcert_gtest INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
install(DIRECTORY include/ DESTINATION include)
install(FILES opcertTests.cmake DESTINATION lib/cmake/opcert)

include(opcertTests.cmake)

if(OPCERT_TESTS)
  opcert_add_tests(cpu_conformance BACKEND cpu
    OPS conv2d conv_transpose2d fully_connected matmul maxpool2d avgpool2d group_norm layer_norm
      rms_norm softmax attention quantize dequantize quant_params add_rms_norm bias_gelu
    ARGS --cases 100 --jobs 1)
  target_compile_options(cpu_conformance PRIVATE -O0)
endif()
