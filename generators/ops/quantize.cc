#include "generators/ops/conversion_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord(
      "data",
      dice.WeightedWord(
          "data", {{45, "uniform"}, {28, "ties"}, {7, "ints"}, {10, "wide"}, {10, "extremes"}}));
  DrawZeroPoint(dice, "yzero", params.Type("ytype"), params);
}

// Values are drawn in steps of the scale, and reach a little past both ends of the range.
void Fill(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  const ElementType type = params.Type("ytype");
  FillChannelQuantization(params, "y", type, pattern == "ties" || pattern == "ints", inputs);
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  const double centre = Middle(type) - ZeroPointOf(params, "y", type);
  if (pattern == "ties") {
    FillWith(x, [&] { return random.Whole(-60, 60) + std::trunc(centre / 2) + 0.5; });
  } else if (pattern == "uniform") {
    FillWith(x, [&] { return centre + random.Real(-140, 140); });
  } else if (pattern == "extremes") {
    // Far enough out to overflow a 16-bit or 32-bit integer on the way.
    const int64_t top = Highest(x.type) <= kF16.Largest() ? 11 : 34;
    FillWith(x, [&] { return random.WithSign(Pow2(static_cast<int>(random.Between(6, top)))); });
  } else {
    FillFloats(pattern, pattern == "offset" ? 1 : 100, random, x);
  }
  const std::vector<double>& scales = inputs.tensors[1].values;
  const int64_t pixels = scales.size() > 1 ? ElementCount(std::span(x.shape).subspan(2)) : 1;
  for (size_t i = 0; i < x.values.size(); ++i) {
    x.values[i] = std::clamp(x.values[i] * scales[i / pixels % scales.size()], Lowest(x.type),
                             Highest(x.type));
  }
}

}  // namespace

OpGenerator QuantizeGenerator() {
  return WithQuantization({"quantize", Schema{DataKey({"ties"})} + QuantizationKeys("y"),
                           [](Dice& dice, Budget budget, Params& params) {
                             DrawConversion(dice, budget, "type", "ytype", params);
                           },
                           DrawData, Fill, AddElementwiseFeatures});
}

}  // namespace opcert
