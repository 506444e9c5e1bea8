#include "backends/calibration/library/families.h"

namespace opcert::library {

Family OrderingKernels();
Family SamplingKernels();

Family SelectionFamily() { return OrderingKernels() + SamplingKernels(); }

}  // namespace opcert::library
