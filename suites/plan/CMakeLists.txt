find_package(tomlplusplus REQUIRED)

opcert_library(opcert_plan PUBLIC opcert_runner PRIVATE tomlplusplus::tomlplusplus)
