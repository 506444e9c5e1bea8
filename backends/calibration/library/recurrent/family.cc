#include "backends/calibration/library/families.h"

namespace opcert::library {

Family RecurrentFamily() { return {}; }

}  // namespace opcert::library
