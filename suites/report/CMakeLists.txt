find_package(nlohmann_json REQUIRED)

opcert_library(opcert_report PUBLIC opcert_reference PRIVATE nlohmann_json::nlohmann_json)
set_source_files_properties(report.cc PROPERTIES
  COMPILE_DEFINITIONS OPCERT_VERSION="${PROJECT_VERSION}")
