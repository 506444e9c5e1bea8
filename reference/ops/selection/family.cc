#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> OrderingOps();
std::vector<OpSpec> SamplingOps();

std::vector<OpSpec> SelectionOps() { return OrderingOps() + SamplingOps(); }

}  // namespace opcert
