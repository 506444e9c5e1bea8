#include "backends/calibration/library/families.h"

namespace opcert::library {

Family QuantizationFamily() { return {}; }

}  // namespace opcert::library
