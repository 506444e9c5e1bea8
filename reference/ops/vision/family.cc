#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> VisionOps() { return {}; }

}  // namespace opcert
