#include "backends/calibration/library/families.h"

namespace opcert::library {

Family MovementFamily() { return {}; }

}  // namespace opcert::library
