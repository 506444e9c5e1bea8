#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> SelectionOps() { return {}; }

}  // namespace opcert
