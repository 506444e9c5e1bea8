opcert_library(opcert_runner PUBLIC opcert_generators opcert_report opcert_worker_core)
set_property(SOURCE installation.cc PROPERTY COMPILE_DEFINITIONS OPCERT_LIB_DIR="${OPCERT_LIB_DIR}"
  OPCERT_DATA_DIR="${OPCERT_DATA_DIR}" OPCERT_PYTHON_DIR="${OPCERT_PYTHON_DIR}")
