#include "reference/ops/quantization/conversion.h"

namespace opcert {
namespace {

Outputs DefineQuantize(const Params& params, const Operands& in) {
  const Value x = in["x"];
  return {Quantize(x, AlongChannels(in["y_scale"], x), AlongChannels(in["y_zero_point"], x),
                   params.Type("ytype"))};
}

}  // namespace

Op QuantizeOp() {
  return {"quantize",
          {FloatTypeKey(), TypeKey("ytype", {"u8", "s8"}), ShapeKey("x"),
           FlagKey("per_channel", false), LayoutKey()},
          [](const Params& params) { return DescribeConversion(params, "y"); },
          DefineQuantize};
}

}  // namespace opcert
