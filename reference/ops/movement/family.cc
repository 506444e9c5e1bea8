#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> IndexedOps();
std::vector<OpSpec> RearrangingOps();

std::vector<OpSpec> MovementOps() { return IndexedOps() + RearrangingOps(); }

}  // namespace opcert
