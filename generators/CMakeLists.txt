find_package(rapidcheck REQUIRED)

opcert_library(opcert_generators PUBLIC opcert_reference PRIVATE rapidcheck TEST rapidcheck)
