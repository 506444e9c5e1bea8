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

}  // namespace opcert
