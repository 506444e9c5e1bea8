find_package(CLI11 REQUIRED)

opcert_library(opcert_detection PUBLIC opcert_run PRIVATE opcert_emulation)

# Not installed. It lies beside opcert, where it finds the plugins and suites.
add_executable(opcert-detection main.cc)
target_link_libraries(opcert-detection PRIVATE opcert_detection CLI11::CLI11)
set_target_properties(opcert-detection PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin
  EXCLUDE_FROM_ALL ${OPCERT_SANITIZE})

if(OPCERT_TESTS)
  add_dependencies(opcert_detection_test opcert_correct_plugin opcert_faulty_plugin)
endif()
