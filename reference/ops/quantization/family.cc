#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> QuantizationOps() { return {}; }

}  // namespace opcert
