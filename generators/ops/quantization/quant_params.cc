#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/quantization/conversion_data.h"

namespace opcert {
namespace {

void Draw(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  params.SetWord("ytype", dice.PickWord("ytype", {"u8", "s8"}));
  params.Set("x", DrawShape(dice, budget.Per(8), 1, dice.Since(3) && dice.Chance(30) ? 5 : 4));
}

void DrawQuantParamsData(Dice& dice, const Signature& /*signature*/, Params& params) {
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

}  // namespace

OpGenerator QuantParamsGenerator() {
  // Released waivers call its first output y, as for every other op.
  const auto first_output = [](const Params&, const Signature& signature) {
    return signature.outputs[0].shape;
  };
  return {.op = "quant_params",
          .data_keys = {DataKey({"edge_peaks", "zeros"})},
          .draw = Draw,
          .draw_data = DrawQuantParamsData,
          .fill = FillQuantParams,
          .features = AddElementwiseFeatures,
          .tensors = {{"y_scale", TensorRole::kScale}},
          .fields = {{ShapeKey("y"), first_output}},
          .views = {{"x"}}};
}

}  // namespace opcert
