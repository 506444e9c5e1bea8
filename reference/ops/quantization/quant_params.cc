// The scale and zero point that map a tensor's range, widened to hold 0, onto an 8-bit type.
#include "reference/op/op.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 1, 5);
  signature.inputs.push_back({"x", params.Type(), x});
  signature.outputs = {{"y_scale", ElementType::kF32, {1}},
                       {"y_zero_point", params.Type("ytype"), {1}}};
  signature.axes = ImageAxes(x.size());
  signature.reduction = signature.work = ElementCount(x);
  return signature;
}

Outputs DefineQuantParams(const Params& params, const Operands& in) {
  return RangeParameters(in["x"], params.Type("ytype"));
}

}  // namespace

Op QuantParamsOp() {
  return {"quant_params",
          {FloatTypeKey(), TypeKey("ytype", {"u8", "s8"}), ShapeKey("x")},
          Describe,
          DefineQuantParams};
}

}  // namespace opcert
