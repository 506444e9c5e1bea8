#include "backends/calibration/library/families.h"

namespace opcert::library {

Family MambaKernels();
Family DeltaRuleKernels();
Family CellKernels();

Family RecurrentFamily() { return MambaKernels() + DeltaRuleKernels() + CellKernels(); }

}  // namespace opcert::library
