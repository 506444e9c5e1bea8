find_package(Boost REQUIRED CONFIG)
find_package(rapidcheck REQUIRED)

opcert_library(opcert_reference PUBLIC fmt::fmt PRIVATE Boost::headers TEST rapidcheck)
