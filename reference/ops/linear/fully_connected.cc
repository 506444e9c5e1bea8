#include "reference/ops/linear/linear_program.h"

namespace opcert {
namespace {

Signature DescribeFullyConnected(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 2, 4);
  const int64_t oc = params.Int("oc");
  signature.RequirePositive(params, "oc");
  const int64_t features = ElementCount(std::span(x).subspan(1));
  DescribeLinear(params,
                 {.x = x,
                  .x_reduced_axes = 0b1110,
                  .w = {oc, features},
                  .w_reduced_axes = 0b10,
                  .w_layout = Layout::kNchw,
                  .y = {x[0], oc},
                  .channels = oc,
                  .reduction = features},
                 signature);
  signature.axes = ImageAxes(x.size());
  return signature;
}

Outputs DefineFullyConnected(const Params& params, const Operands& in) {
  return DefineLinear(params, in, [](const Value& x, const Value& w, const Value& bias) {
    return MatMul(Reshape(x, {x.size(0), -1}), w, {.transpose_w = true, .bias = bias});
  });
}

}  // namespace

Op FullyConnectedOp() {
  return {"fully_connected",
          Schema{AnyTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + EpilogueKeys() +
              IntegerOutputKeys() + QuantizedWeightKeys() + Schema{WeightsKey(), LayoutKey()},
          DescribeFullyConnected, DefineFullyConnected, ResolveClamp};
}

}  // namespace opcert
