find_package(hwy REQUIRED)
find_package(rapidcheck REQUIRED)

opcert_library(opcert_generators PUBLIC opcert_reference PRIVATE hwy::hwy rapidcheck TEST rapidcheck)
# Its plain loop is for the compiler to vectorize.
set_property(SOURCE data/uniform.cc PROPERTY COMPILE_OPTIONS -O3)
