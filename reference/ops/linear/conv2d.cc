#include "reference/input_error.h"
#include "reference/ops/linear/linear_program.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

Signature DescribeConv(const Params& params) {
  Signature signature;
  const Window window = DescribeWindow(params, signature);
  const Shape& x = params.Ints("x");
  const Shape& k = params.Ints("k");
  const int64_t oc = params.Int("oc");
  const int64_t groups = DescribeGroups(params, signature);
  if (params.Int("sparse") && (params.Int("groups") > 1 || KindOf(params) != LinearKind::kFloat)) {
    throw InputError("sparse needs groups=1 and float weights");
  }
  signature.attributes.emplace_back("sparse", params["sparse"]);
  DescribeLinear(params,
                 {.x = x,
                  .x_reduced_axes = 0b0010,
                  .w = {oc, x[1] / groups, k[0], k[1]},
                  .w_reduced_axes = 0b1110,
                  .w_layout = params.Word("layout") == "nhwc" ? Layout::kNhwc : Layout::kNchw,
                  .y = {x[0], oc, window.rows.output, window.columns.output},
                  .channels = oc,
                  .reduction = Product({x[1] / groups, window.Taps()})},
                 signature);
  return signature;
}

Outputs DefineConv(const Params& params, const Operands& in) {
  return DefineLinear(params, in, [&](const Value& x, const Value& w, const Value& bias) {
    return Convolve(x, w,
                    {.window = WindowOf(params).Axes(),
                     .groups = params.Int("groups"),
                     .sparse = params.Int("sparse") > 0,
                     .bias = bias});
  });
}

}  // namespace

Op Conv2dOp() {
  return {"conv2d",
          Schema{AnyTypeKey(), ShapeKey("x"), RequiredKey("oc", Key::Kind::kInt)} + WindowKeys() +
              Schema{GroupsKey()} + EpilogueKeys() + IntegerOutputKeys() + QuantizedWeightKeys() +
              Schema{IntKey("sparse", 0, 0, 64), WeightsKey(), LayoutKey()},
          DescribeConv, DefineConv, ResolveClamp};
}

}  // namespace opcert
