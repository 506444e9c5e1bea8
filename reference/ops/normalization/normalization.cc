#include "reference/ops/normalization/normalization.h"

#include "reference/program/builder.h"

namespace opcert {
namespace {

double Eps(const Params& params) { return RoundNearest(params.Real("eps"), kF32); }

Signature DescribeTrailingNormalization(const Params& params, bool centred) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  const Shape normalized(x.begin() + static_cast<int64_t>(signature.RequireAxis(params, x.size())),
                         x.end());
  signature.inputs.push_back({"x", params.Type(), x});
  const bool affine = params.Int("affine");
  DescribeNormalization(params, normalized, affine, affine && centred, signature);
  signature.reduction = ElementCount(normalized);
  signature.axes = MatrixAxes(x.size());
  return signature;
}

}  // namespace

void DescribeNormalization(const Params& params, const Shape& parameter_shape, bool gamma,
                           bool beta, Signature& signature) {
  signature.Require(Eps(params) >= 0, "eps={} must not be negative", params.Real("eps"));
  signature.attributes.emplace_back("eps", Eps(params));
  const ElementType type = params.Type();
  if (gamma) signature.inputs.push_back({"gamma", type, parameter_shape, Layout::kNchw, true});
  if (beta) signature.inputs.push_back({"beta", type, parameter_shape, Layout::kNchw, true});
  signature.outputs.push_back(signature.inputs[0]);
  signature.outputs[0].name = "y";
  signature.work = Product({4, ElementCount(signature.inputs[0].shape)});
}

Outputs DefineNormalization(const Params& params, const Operands& in, bool centred,
                            const Shape& rows, const Shape& parameter_shape) {
  const Value x = Reshape(in["x"], rows);
  const Value z = centred ? Standardize(x, Eps(params)) : RmsNormalize(x, Eps(params));
  Value y = Named("normalized", Reshape(z, in["x"].shape()));
  if (const Value gamma = in.Find("gamma")) {
    y = Named("normalized", y * Reshape(gamma, parameter_shape));
  }
  if (const Value beta = in.Find("beta")) y = y + Reshape(beta, parameter_shape);
  return {y};
}

Op TrailingNormalizationOp(std::string_view name, bool centred) {
  return {
      name,
      {FloatTypeKey(), ShapeKey("x"), AxisKey(), RealKey("eps", 1e-5), FlagKey("affine", true)},
      [=](const Params& params) { return DescribeTrailingNormalization(params, centred); },
      [=](const Params& params, const Operands& in) {
        const Shape& x = params.Ints("x");
        const Shape normalized(x.begin() + static_cast<int64_t>(in["x"].Axis(params.Int("axis"))),
                               x.end());
        return DefineNormalization(params, in, centred, {-1, ElementCount(normalized)}, normalized);
      }};
}

}  // namespace opcert
