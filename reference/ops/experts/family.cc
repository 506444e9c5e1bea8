#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> ExpertOps() { return {}; }

}  // namespace opcert
