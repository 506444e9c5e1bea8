#include "reference/ops/built_in.h"

namespace opcert {

std::vector<OpSpec> ArithmeticOps();
std::vector<OpSpec> ComparisonOps();
std::vector<OpSpec> FunctionOps();
OpSpec CastOp();

std::vector<OpSpec> ElementwiseOps() {
  return ArithmeticOps() + ComparisonOps() + FunctionOps() + std::vector{CastOp()};
}

}  // namespace opcert
