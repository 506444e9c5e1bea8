if(NOT OPCERT_TESTS)
  return()
endif()
find_package(Protobuf QUIET)
find_package(ONNX QUIET)
find_path(OPCERT_ONNX_TEST_DATA pytorch-converted PATHS /usr/share/libonnx-testdata/data)
if(NOT Protobuf_FOUND OR NOT ONNX_FOUND OR NOT OPCERT_ONNX_TEST_DATA)
  message(STATUS "ONNX's test vectors are skipped: ci/setup onnx installs what they need")
  return()
endif()

opcert_test(opcert_onnx_vectors_test
  SOURCES onnx_vectors_test.cc node.cc translate.cc translate_attention.cc translate_vision.cc
  LINK opcert_generators onnx_proto)
target_compile_definitions(opcert_onnx_vectors_test PRIVATE
  OPCERT_ONNX_TEST_DATA="${OPCERT_ONNX_TEST_DATA}")
