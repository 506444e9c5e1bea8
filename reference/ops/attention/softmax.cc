#include "reference/op/op.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Signature DescribeSoftmax(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  const size_t axis = signature.RequireAxis(params, x.size());
  signature.inputs.push_back({"x", params.Type(), x, Layout::kNchw, false, 1U << axis});
  signature.outputs.push_back({"y", params.Type(), x});
  signature.axes = MatrixAxes(x.size());
  signature.reduction = x[axis];
  signature.work = Product({8, ElementCount(x)});
  return signature;
}

Outputs DefineSoftmax(const Params& params, const Operands& in) {
  return {Softmax(in["x"], params.Int("axis"))};
}

}  // namespace

Op SoftmaxOp() {
  return {"softmax", {FloatTypeKey(), ShapeKey("x"), AxisKey()}, DescribeSoftmax, DefineSoftmax};
}

}  // namespace opcert
