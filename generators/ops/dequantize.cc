#include "generators/ops/conversion_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord("data",
                 dice.PickWord("data", {"uniform", "uniform", "rounding", "ints", "extremes"}));
  DrawZeroPoint(dice, "xzero", params.Type(), params);
}

void Fill(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  Tensor& x = inputs.tensors[0];
  FillChannelQuantization(params, "x", x.type, pattern == "ints", inputs);
  if (pattern == "rounding") {
    // With 11-bit scales the products are exact in f32, and too wide for a 16-bit output.
    for (double& scale : inputs.tensors[1].values) scale = RoundNearest(scale, kTf32);
  }
  Random random = StreamOf(params, "x");
  FillQuantized(pattern, inputs.tensors[2].values[0], kInfinity, random, x);
}

}  // namespace

OpGenerator DequantizeGenerator() {
  return WithQuantization({"dequantize", Schema{DataKey({"rounding"})} + QuantizationKeys("x"),
                           [](Dice& dice, Budget budget, Params& params) {
                             DrawConversion(dice, budget, "ytype", "type", params);
                           },
                           DrawData, Fill, AddElementwiseFeatures});
}

}  // namespace opcert
