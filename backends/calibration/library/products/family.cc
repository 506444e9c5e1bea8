#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ProductFamily() { return {}; }

}  // namespace opcert::library
