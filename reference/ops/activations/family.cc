#include "reference/ops/built_in.h"

namespace opcert {

OpSpec BiasGeluOp();

std::vector<OpSpec> ActivationOps() { return {BiasGeluOp()}; }

}  // namespace opcert
