#include "backends/calibration/library/families.h"

namespace opcert::library {

Family AxisKernels();
Family NormKernels();

Family ReductionFamily() { return AxisKernels() + NormKernels(); }

}  // namespace opcert::library
