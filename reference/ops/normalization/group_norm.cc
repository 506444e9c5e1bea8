#include "reference/ops/normalization/normalization.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 2, 5);
  const int64_t groups = signature.RequirePositive(params, "groups");
  signature.Require(x[1] % groups == 0, "groups={} does not divide {} channels", groups, x[1]);
  signature.inputs.push_back({"x", params.Type(), x, ParseLayout(params.Word("layout"))});
  signature.attributes.emplace_back("groups", params["groups"]);
  const bool affine = params.Int("affine");
  DescribeNormalization(params, {x[1]}, affine, affine, signature);
  signature.reduction = ElementCount(std::span(x).subspan(1)) / groups;
  signature.axes = ImageAxes(x.size());
  return signature;
}

Outputs Definition(const Params& params, const Operands& in) {
  const Shape& x = params.Ints("x");
  Shape channels(x.size() - 1, 1);
  channels[0] = x[1];
  return DefineNormalization(params, in, true, {x[0], params.Int("groups"), -1}, channels);
}

}  // namespace

Op GroupNormOp() {
  return {"group_norm",
          {FloatTypeKey(), ShapeKey("x"), GroupsKey(), RealKey("eps", 1e-5),
           FlagKey("affine", true), LayoutKey()},
          Describe,
          Definition};
}

}  // namespace opcert
