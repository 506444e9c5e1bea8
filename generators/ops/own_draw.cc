#include "generators/ops/own_draw.h"

#include "generators/ops/common_draws.h"

namespace opcert {

void ReplaceDraw(OpGenerator& generator, std::function<void(Dice&, Budget, Params&)> draw) {
  generator.draw = [name = generator.op, draw = std::move(draw)](Dice& dice, Budget budget,
                                                                 Params& params) {
    const Op& op = *FindCaseKind(name).op;
    for (;;) {
      for (const Key& key : op.keys) {
        params.Reset(key.name);
        if (key.max == 1 && dice.Admits(key.name)) params.SetInt(key.name, dice.Between(0, 1));
      }
      params.SetWord("type", DrawFloatType(dice));
      draw(dice, budget, params);
      const Signature signature = op.describe(params);
      if (signature.Valid() && signature.WithinLimits()) return;
    }
  };
}

void ShareBudget(OpGenerator& generator, int64_t cost) {
  generator.draw = [whole = generator.draw, cost](Dice& dice, Budget budget, Params& params) {
    // A volume of 0 would mean that there is none.
    if (budget.volume > 0) budget.volume = std::max<int64_t>(budget.volume / cost, 1);
    whole(dice, budget.Per(cost), params);
  };
}

void Trim(Dice& dice, int64_t room, int64_t kept, Shape& sizes) {
  const auto spared = std::ranges::find(sizes, kept);
  const int64_t most = std::max<int64_t>(room, 1) * (spared == sizes.end() ? 1 : kept);
  while (ElementCount(sizes) > most) {
    const auto size = sizes.begin() + dice.Between(0, std::ssize(sizes) - 1);
    if (size != spared) *size = (*size + 1) / 2;
  }
}

}  // namespace opcert
