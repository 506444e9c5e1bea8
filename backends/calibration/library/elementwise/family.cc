#include "backends/calibration/library/families.h"

namespace opcert::library {

Family ArithmeticKernels();
Family ComparisonKernels();
Family FunctionKernels();

Family ElementwiseFamily() { return ArithmeticKernels() + ComparisonKernels() + FunctionKernels(); }

}  // namespace opcert::library
