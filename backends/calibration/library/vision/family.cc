#include "backends/calibration/library/families.h"

namespace opcert::library {

Family VisionFamily() { return {}; }

}  // namespace opcert::library
