#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> RecurrentOps() { return {}; }

}  // namespace opcert
