#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ArithmeticKernels();
Family ComparisonKernels();
Family FunctionKernels();
Family CastKernels();

Family ElementwiseFamily() {
  return ArithmeticKernels() + ComparisonKernels() + FunctionKernels() + CastKernels();
}

}  // namespace opcert::library
