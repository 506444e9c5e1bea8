#include "reference/ops/quantization/conversion.h"

namespace opcert {
namespace {

Outputs DefineDequantize(const Params& /*params*/, const Operands& in) {
  const Value x = in["x"];
  return {Dequantize(x, AlongChannels(in["x_scale"], x), AlongChannels(in["x_zero_point"], x))};
}

}  // namespace

Op DequantizeOp() {
  return {"dequantize",
          {TypeKey("type", {"u8", "s8"}), TypeKey("ytype", {"f32", "f16", "bf16"}), ShapeKey("x"),
           FlagKey("per_channel", false), LayoutKey()},
          [](const Params& params) { return DescribeConversion(params, "x"); },
          DefineDequantize};
}

}  // namespace opcert
