opcert_library(opcert_runner PUBLIC opcert_generators opcert_report opcert_worker_core)
target_compile_definitions(opcert_runner PRIVATE
  OPCERT_LIB_DIR="${OPCERT_LIB_DIR}" OPCERT_DATA_DIR="${OPCERT_DATA_DIR}")
