find_package(nlohmann_json REQUIRED)

opcert_library(opcert_exchange PUBLIC opcert_plan PRIVATE nlohmann_json::nlohmann_json)
