#include "backends/calibration/library/families.h"

namespace opcert::library {

Family AttentionFamily() { return {}; }

}  // namespace opcert::library
