find_package(Boost REQUIRED CONFIG)
find_package(hwy REQUIRED)
find_package(nlohmann_json REQUIRED)

opcert_library(opcert_reference PUBLIC fmt::fmt
  PRIVATE Boost::headers hwy::hwy nlohmann_json::nlohmann_json)
# Their plain loops are for the compiler to vectorize.
set_property(SOURCE dense/elements.cc dense/contraction.cc PROPERTY COMPILE_OPTIONS -O3)
# Highway includes it once for each target.
set_property(SOURCE dense/rows.cc PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

# libopcert_ops exports this library to users' definitions.
set_target_properties(opcert_reference PROPERTIES
  CXX_VISIBILITY_PRESET default VISIBILITY_INLINES_HIDDEN ON)
target_compile_options(opcert_reference PRIVATE -fno-semantic-interposition)
