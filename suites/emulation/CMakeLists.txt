find_package(nlohmann_json REQUIRED)

opcert_library(opcert_emulation PUBLIC opcert_reference
  PRIVATE nlohmann_json::nlohmann_json Threads::Threads)
