#include "generators/ops/quantization/conversion_data.h"
#include "generators/ops/quantization/conversion_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawDequantizeData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord("data",
                 dice.PickWord("data", {"uniform", "uniform", "rounding", "ints", "extremes"}));
  DrawZeroPoint(dice, "xzero", params.Type(), params);
  if (params.Word("data") != "ints") DrawScale(dice, "xscale", params);
}

}  // namespace

OpGenerator DequantizeGenerator() {
  return WithViews(
      WithQuantization({"dequantize", Schema{DataKey({"rounding"})} + QuantizationKeys("x"),
                        [](Dice& dice, Budget budget, Params& params) {
                          DrawConversion(dice, budget, "ytype", "type", params);
                        },
                        DrawDequantizeData, FillDequantize, AddElementwiseFeatures}));
}

}  // namespace opcert
