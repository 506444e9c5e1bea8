#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ReductionFamily() { return {}; }

}  // namespace opcert::library
