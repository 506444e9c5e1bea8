// What the generators of quantize and dequantize share.
#pragma once

#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"

namespace opcert {

inline void DrawConversion(Dice& dice, Budget budget, std::string_view float_key,
                           std::string_view integer_key, Params& params) {
  params.SetWord(float_key, DrawFloatType(dice, float_key));
  params.SetWord(integer_key, dice.PickWord(integer_key, {"u8", "s8"}));
  const Shape x = DrawShape(dice, budget.Per(32), 1, 4);
  params.Set("x", x);
  if (x.size() == 1) return;
  params.SetInt("per_channel", dice.Chance(45));
  params.SetWord("layout", DrawLayout(dice));
}

// Fills the scales and zero points of the tensor x or y. Channels after the first vary.
inline void FillChannelQuantization(const Params& params, std::string_view tensor, ElementType type,
                                    bool powers_of_two, Inputs& inputs) {
  Random random = StreamOf(params, "scale");
  Tensor& scales = inputs.tensors[1];
  Tensor& zero_points = inputs.tensors[2];
  FillWith(scales, [&] {
    const double power = Pow2(static_cast<int>(random.Between(-8, 2)));
    return power * (powers_of_two ? 1 : random.Real(1, 2));
  });
  scales.values[0] = ScaleOf(params, tensor, scales.values[0]);
  const double zero_point = ZeroPointOf(params, tensor, type);
  const double reach = zero_point == Middle(type) ? 0 : 20;
  FillWith(zero_points, [&] { return RoundTo(type, zero_point + random.Whole(-reach, reach)); });
  zero_points.values[0] = zero_point;
}

}  // namespace opcert
