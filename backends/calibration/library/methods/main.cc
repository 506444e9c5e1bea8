#include "backends/calibration/library/plugin.h"

const opcert_backend* opcert_backend_entry() { return opcert::library::MethodsBackend(); }
