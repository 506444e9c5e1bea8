#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ExpertFamily() { return {}; }

}  // namespace opcert::library
