#include "generators/ops/gradients/backward_generators.h"

#include "generators/ops/attention/attention_sizes.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/linear/convolution_generator.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/pooling/pooling_generator.h"
#include "generators/ops/window_generator.h"

namespace opcert {
namespace {

void AddSimpler(OpGenerator& generator, void (*more)(const Params&, std::vector<Params>&)) {
  generator.simpler = [earlier = generator.simpler, more](const Params& params,
                                                          std::vector<Params>& steps) {
    more(params, steps);
    earlier(params, steps);
  };
}

void DrawConv2d(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  const int64_t taps = DrawWindow(dice, budget, true, params);
  const Shape sizes = DrawConvolutionSizes(dice, budget.Per(2 * taps), params);
  params.Set("x", Shape{sizes[0], sizes[1], InputSizeFor(dice, params, 0, sizes[2]),
                        InputSizeFor(dice, params, 1, sizes[3])});
}

void DrawPooling(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  DrawPoolingWindows(dice, budget, params);
}

// One group, one for each channel, or any number between.
void DrawGroups(Dice& dice, Params& params) {
  const int64_t channels = params.Ints("x")[1];
  int64_t groups = dice.Weighted<int64_t>({{1, 1}, {1, channels}, {4, dice.Between(1, channels)}});
  while (channels % groups != 0) --groups;
  params.SetInt("groups", groups);
}

void DrawAttention(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  const AttentionSizes sizes = DrawAttentionSizes(dice, budget.Per(4));
  params.Set("x", Shape{sizes.batch, sizes.kv_heads * sizes.sharing, sizes.queries, sizes.depth});
  params.SetInt("keys", sizes.keys);
  params.SetInt("kv_heads", sizes.kv_heads);
  params.SetInt("vdim", sizes.width > 0 ? sizes.width : sizes.depth);
  const double usual = 1 / std::sqrt(static_cast<double>(sizes.depth));
  params.Set("scale", dice.Chance(25) ? dice.Pick({1.0, 0.5, 0.125, 0.3, 2.0, 0.015625})
                                      : std::round(usual * 1e4) / 1e4);
  params.SetWord("causal", dice.PickWord("causal", {"none", "top_left", "bottom_right"}));
  if (dice.Admits("mask")) params.SetInt("mask", dice.Chance(25));
}

}  // namespace

void RefineConv2dBackward(OpGenerator& generator) {
  generator.draw = DrawConv2d;
  AddSimpler(generator, AddSimplerWindows);
  AddSimpler(generator, AddSimplerGroups);
}

void RefinePoolingBackward(OpGenerator& generator) {
  generator.draw = DrawPooling;
  AddSimpler(generator, AddSimplerWindows);
}

void RefineGroupNormBackward(OpGenerator& generator) {
  generator.draw = [earlier = generator.draw](Dice& dice, Budget budget, Params& params) {
    earlier(dice, budget, params);
    DrawGroups(dice, params);
  };
  AddSimpler(generator, AddSimplerGroups);
}

void RefineAttentionBackward(OpGenerator& generator) { generator.draw = DrawAttention; }

}  // namespace opcert
