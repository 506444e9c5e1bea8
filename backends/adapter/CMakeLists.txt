opcert_library(opcert_adapter PUBLIC opcert::backend opcert_kernels_common)
