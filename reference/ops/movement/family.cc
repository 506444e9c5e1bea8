#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> MovementOps() { return {}; }

}  // namespace opcert
