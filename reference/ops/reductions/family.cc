#include "reference/ops/built_in.h"

namespace opcert {

OpSpec AddRmsNormOp();

std::vector<OpSpec> ReductionOps() { return {AddRmsNormOp()}; }

}  // namespace opcert
