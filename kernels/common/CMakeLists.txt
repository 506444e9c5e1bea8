add_library(opcert_kernels_common INTERFACE)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/layers/kernels)
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/kernels ${PROJECT_BINARY_DIR}/layers/kernels/kernels SYMBOLIC)
target_include_directories(opcert_kernels_common INTERFACE ${PROJECT_BINARY_DIR}/layers/kernels)
