find_package(Boost REQUIRED CONFIG)
find_package(hwy REQUIRED)

opcert_library(opcert_reference PUBLIC fmt::fmt PRIVATE Boost::headers hwy::hwy)
