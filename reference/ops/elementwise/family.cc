#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> ElementwiseOps() { return {}; }

}  // namespace opcert
