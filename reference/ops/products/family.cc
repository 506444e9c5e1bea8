#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> ProductOps() { return {}; }

}  // namespace opcert
