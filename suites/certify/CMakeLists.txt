find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

opcert_library(opcert_certify
  PUBLIC opcert_run
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus)

# Draws the list and the vocabulary of a new profile version. It is not installed.
add_executable(opcert-freeze main.cc)
target_link_libraries(opcert-freeze PRIVATE opcert_certify)
