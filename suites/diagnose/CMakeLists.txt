opcert_library(opcert_diagnose PUBLIC opcert_plan)

if(OPCERT_TESTS)
  add_library(opcert_two_outputs MODULE testdata/two_outputs.c)
  target_link_libraries(opcert_two_outputs PRIVATE opcert::backend)
  add_dependencies(opcert_diagnose_test opcert-worker opcert_two_outputs)
  target_compile_definitions(opcert_diagnose_test PRIVATE
    OPCERT_TWO_OUTPUTS="$<TARGET_FILE:opcert_two_outputs>"
    OPCERT_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
endif()
