find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(pugixml REQUIRED)

opcert_library(opcert_report PUBLIC opcert_reference
  PRIVATE opcert_generators nlohmann_json::nlohmann_json OpenSSL::Crypto pugixml::pugixml)
set_source_files_properties(report.cc PROPERTIES
  COMPILE_DEFINITIONS OPCERT_VERSION="${PROJECT_VERSION}")
