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

std::unique_ptr<Expectation> Normalize(const Params& params, const Signature& signature,
                                       const Inputs& inputs) {
  const int64_t pixels = ElementCount(std::span(params.Ints("x")).subspan(2));
  return std::make_unique<NormalizationOracle>(
      params, inputs, NormalizationOracle::Geometry{signature.reduction, pixels, true});
}

}  // namespace

Op GroupNormOp() {
  return {"group_norm",
          {FloatTypeKey(), ShapeKey("x"), GroupsKey(), RealKey("eps", 1e-5),
           FlagKey("affine", true), LayoutKey()},
          Describe,
          Normalize};
}

}  // namespace opcert
