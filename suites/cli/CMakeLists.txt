find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)

opcert_library(opcert_cli PUBLIC opcert_certify opcert_run PRIVATE nlohmann_json::nlohmann_json)

add_executable(opcert main.cc)
target_link_libraries(opcert PRIVATE opcert_cli CLI11::CLI11)
set_target_properties(opcert PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
