#include "reference/ops/built_in.h"

namespace opcert {

OpSpec CausalConv1dOp();
OpSpec SelectiveScanOp();
OpSpec GatedDeltaRuleOp();
OpSpec LstmCellOp();
OpSpec GruCellOp();

std::vector<OpSpec> RecurrentOps() {
  return {CausalConv1dOp(), SelectiveScanOp(), GatedDeltaRuleOp(), LstmCellOp(), GruCellOp()};
}

}  // namespace opcert
