#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ElementwiseFamily() { return {}; }

}  // namespace opcert::library
