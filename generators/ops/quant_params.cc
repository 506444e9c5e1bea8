#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

void Draw(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  params.SetWord("ytype", dice.PickWord("ytype", {"u8", "s8"}));
  params.Set("x", DrawShape(dice, budget.Per(8), 1, 4));
}

void DrawData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord("data", dice.WeightedWord("data", {{25, "uniform"},
                                                    {30, "edge_peaks"},
                                                    {10, "positive"},
                                                    {10, "negative"},
                                                    {6, "constant"},
                                                    {8, "wide"},
                                                    {5, "offset"},
                                                    {5, "ints"},
                                                    {1, "zeros"}}));
}

void Fill(const Params& params, const Signature& /*signature*/, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  if (pattern == "zeros") return;
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  FillFloats(pattern, 1, random, x);
  if (pattern != "edge_peaks") return;
  // Only the extremes matter, so these sit where a loop's head or tail would miss them.
  const double sign = random.WithSign(1);
  x.values.front() = sign * random.Real(2, 8);
  x.values.back() = -sign * random.Real(2, 8);
}

}  // namespace

OpGenerator QuantParamsGenerator() {
  // Released waivers call its first output y, as for every other op.
  const auto first_output = [](const Signature& signature) { return signature.outputs[0].shape; };
  return {.op = "quant_params",
          .data_keys = {DataKey({"edge_peaks", "zeros"})},
          .draw = Draw,
          .draw_data = DrawData,
          .fill = Fill,
          .features = AddElementwiseFeatures,
          .tensors = {{"y_scale", TensorRole::kScale}},
          .fields = {{ShapeKey("y"), first_output}}};
}

}  // namespace opcert
