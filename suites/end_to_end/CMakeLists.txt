if(NOT OPCERT_TESTS)
  return()
endif()

foreach(source broken_plugin.c blocks_plugin.c heap_plugin.cc)
  string(REGEX REPLACE "_plugin.*" "" name ${source})
  add_library(opcert_${name} MODULE ${source})
  target_link_libraries(opcert_${name} PRIVATE opcert::backend)
  set_target_properties(opcert_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.cc)
opcert_test(opcert_end_to_end_test SOURCES ${tests} LINK opcert_run)
add_dependencies(opcert_end_to_end_test opcert opcert-worker opcert_broken opcert_faulty_plugin
  opcert_correct_plugin opcert_correct_library_plugin opcert_faulty_library_plugin opcert_blocks
  opcert_heap)
