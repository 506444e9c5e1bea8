#include "backends/calibration/library/families.h"

namespace opcert::library {

Family SelectionFamily() { return {}; }

}  // namespace opcert::library
