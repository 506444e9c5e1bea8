// Ops that take an image to another size. What matters is how the two sizes are related.
#include "generators/draw/sizes.h"
#include "generators/ops/own_draw.h"
#include "generators/ops/vision/images.h"

namespace opcert {
namespace {

// What an element of the larger image costs, in multiply-adds.
constexpr int64_t kRescalingPrice = 32;

enum class Relation : uint8_t { kAny, kMultiple, kPowerOfTwo, kPowerOfTwoSteps, kOne, kSame };

// A smaller size to go with `larger`, which may shrink a little to fit it.
int64_t DrawSmaller(Dice& dice, Relation relation, int64_t& larger) {
  using enum Relation;
  if (relation == kAny) return dice.Chance(50) ? dice.Between(1, larger) : dice.EdgeSize(larger);
  if (relation == kOne || relation == kSame) return relation == kOne ? 1 : larger;
  const int64_t factor = relation == kMultiple ? dice.Between(2, 7) : dice.Pick<int64_t>({2, 2, 4});
  // With aligned corners, it is the steps between elements that count.
  const int64_t ends = relation == kPowerOfTwoSteps ? 1 : 0;
  const int64_t steps = std::max<int64_t>(1, larger / factor);
  larger = steps * factor + ends;
  return steps + ends;
}

// Sets x, oh and ow.
void DrawRescaling(Dice& dice, Budget budget, int percent_larger, Params& params) {
  using enum Relation;
  Shape x = DrawSizes(dice, budget.Per(kRescalingPrice), {dice.BatchLimit(), 34, 70, 260}, 3);
  Relation relation = kAny;
  bool grows = false;
  for (const size_t axis : {2, 3}) {
    if (axis == 2 || dice.Chance(50)) {
      relation = dice.Weighted<Relation>({{45, kAny},
                                          {12, kMultiple},
                                          {20, kPowerOfTwo},
                                          {6, kPowerOfTwoSteps},
                                          {10, kOne},
                                          {7, kSame}});
      grows = dice.Chance(percent_larger);
    }
    int64_t output = DrawSmaller(dice, relation, x[axis]);
    if (grows) std::swap(output, x[axis]);
    params.SetInt(axis == 2 ? "oh" : "ow", output);
  }
  params.Set("x", x);
}

void DrawResize(Dice& dice, Budget budget, Params& params) {
  DrawRescaling(dice, budget, 55, params);
  params.SetWord("mode", dice.PickWord("mode", {"nearest", "linear", "cubic"}));
  params.SetWord("coordinates", dice.WeightedWord("coordinates", {{3, "half_pixel"},
                                                                  {1, "half_pixel_symmetric"},
                                                                  {2, "pytorch_half_pixel"},
                                                                  {2, "align_corners"},
                                                                  {2, "asymmetric"}}));
  if (params.Word("mode") == "nearest") {
    params.SetWord("rounding", dice.PickWord("rounding", {"round_prefer_floor", "round_prefer_ceil",
                                                          "floor", "floor", "ceil"}));
  }
  if (params.Word("mode") != "cubic") {
    params.Reset("exclude_outside");
  } else if (dice.Chance(40)) {
    params.Set("cubic_a", dice.Pick({-0.5, -0.5, -1.0, -0.6}));
  }
  if (params.Word("coordinates") == "align_corners" || dice.Chance(65)) return;
  // A scale of two decimals, near the ratio of the sizes.
  for (const size_t axis : {2, 3}) {
    const char* size = axis == 2 ? "oh" : "ow";
    const int64_t input = params.Ints("x")[axis];
    const int64_t part = dice.Chance(40) ? 0 : dice.Between(0, 99);
    const int64_t hundredths = (100 * params.Int(size) + part + input - 1) / input;
    params.Set(axis == 2 ? "scale_h" : "scale_w", static_cast<double>(hundredths) / 100);
    params.Reset(size);
  }
}

}  // namespace

void RefineAdaptivePooling(OpGenerator& generator) {
  ReplaceDraw(generator, [](Dice& dice, Budget budget, Params& params) {
    DrawRescaling(dice, budget, 12, params);
  });
}

void RefineResize(OpGenerator& generator) {
  ReplaceDraw(generator, DrawResize);
  ShareBudget(generator, 2);
}

}  // namespace opcert
