// What the generators of quantize and dequantize share.
#pragma once

#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"

namespace opcert {

inline void DrawConversion(Dice& dice, Budget budget, std::string_view float_key,
                           std::string_view integer_key, Params& params) {
  params.SetWord(float_key, DrawFloatType(dice, float_key));
  params.SetWord(integer_key, dice.PickWord(integer_key, {"u8", "s8"}));
  const Shape x = DrawShape(dice, budget.Per(32), 1, dice.Since(3) && dice.Chance(30) ? 5 : 4);
  params.Set("x", x);
  if (x.size() == 1) return;
  params.SetInt("per_channel", dice.Chance(45));
  params.SetWord("layout", DrawLayout(dice));
}

}  // namespace opcert
