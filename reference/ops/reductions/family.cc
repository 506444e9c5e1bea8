#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> AxisOps();
std::vector<OpSpec> NormOps();
OpSpec CrossEntropyOp();
OpSpec AddRmsNormOp();

std::vector<OpSpec> ReductionOps() {
  return std::vector{AddRmsNormOp()} + AxisOps() + std::vector{CrossEntropyOp()} + NormOps();
}

}  // namespace opcert
