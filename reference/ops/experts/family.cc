#include "reference/ops/built_in.h"

namespace opcert {

OpSpec RouteExpertsOp();
std::vector<OpSpec> ExpertProductOps();

std::vector<OpSpec> ExpertOps() { return std::vector{RouteExpertsOp()} + ExpertProductOps(); }

}  // namespace opcert
