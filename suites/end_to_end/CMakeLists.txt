if(NOT OPCERT_TESTS)
  return()
endif()

add_library(opcert_broken MODULE broken_plugin.c)
target_link_libraries(opcert_broken PRIVATE opcert::backend)
set_target_properties(opcert_broken PROPERTIES
  PREFIX "" OUTPUT_NAME broken LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_library(opcert_blocks MODULE blocks_plugin.c)
target_link_libraries(opcert_blocks PRIVATE opcert::backend)
set_target_properties(opcert_blocks PROPERTIES
  PREFIX "" OUTPUT_NAME blocks LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
opcert_test(opcert_end_to_end_test SOURCES ${tests} LINK opcert_run)
add_dependencies(opcert_end_to_end_test opcert opcert-worker opcert_broken opcert_faulty_plugin
  opcert_correct_plugin opcert_correct_library_plugin opcert_faulty_library_plugin opcert_blocks)
