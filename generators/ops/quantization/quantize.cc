#include "generators/ops/quantization/conversion_data.h"
#include "generators/ops/quantization/conversion_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawQuantizeData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord(
      "data",
      dice.WeightedWord(
          "data", {{45, "uniform"}, {28, "ties"}, {7, "ints"}, {10, "wide"}, {10, "extremes"}}));
  DrawZeroPoint(dice, "yzero", params.Type("ytype"), params);
  if (params.Word("data") != "ties") DrawScale(dice, "yscale", params);
}

}  // namespace

OpGenerator QuantizeGenerator() {
  return WithViews(WithQuantization({"quantize", Schema{DataKey({"ties"})} + QuantizationKeys("y"),
                                     [](Dice& dice, Budget budget, Params& params) {
                                       DrawConversion(dice, budget, "type", "ytype", params);
                                     },
                                     DrawQuantizeData, FillQuantize, AddElementwiseFeatures}));
}

}  // namespace opcert
