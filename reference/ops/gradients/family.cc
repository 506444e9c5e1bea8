#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> GradientOps() { return {}; }

}  // namespace opcert
