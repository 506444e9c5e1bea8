find_package(Boost REQUIRED CONFIG)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)

opcert_library(opcert_reference PUBLIC fmt::fmt
  PRIVATE Boost::headers hwy::hwy nlohmann_json::nlohmann_json)
