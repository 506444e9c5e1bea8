#include "backends/calibration/library/families.h"

namespace opcert::library {

Family IndexedKernels();
Family RearrangingKernels();

Family MovementFamily() { return IndexedKernels() + RearrangingKernels(); }

}  // namespace opcert::library
