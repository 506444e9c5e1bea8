#include "backends/calibration/library/families.h"

namespace opcert::library {

Family GradientFamily() { return {}; }

}  // namespace opcert::library
