#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> AttentionOps() { return {}; }

}  // namespace opcert
