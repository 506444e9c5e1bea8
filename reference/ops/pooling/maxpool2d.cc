#include "reference/ops/pooling/pooling.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Outputs DefineMaxPool(const Params& params, const Operands& in) {
  return {WithEmptyWindows(params, Pool(Pooling::kMax, in["x"], WindowOf(params).Axes()))};
}

}  // namespace

Op MaxPool2dOp() {
  return {"maxpool2d", PoolingKeys() + Schema{LayoutKey()}, DescribePooling, DefineMaxPool};
}

}  // namespace opcert
