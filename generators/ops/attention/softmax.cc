#include "generators/data/patterns.h"
#include "generators/ops/attention/softmax_data.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawSoftmax(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  Shape x = DrawShape(dice, budget.Per(40), 1, 5);
  const int64_t rank = std::ssize(x);
  if (dice.Chance(50)) params.SetInt("axis", dice.Between(-rank, rank - 1));
  // The softmax of one element is 1 whatever it holds, so few are drawn.
  int64_t& length = x[(params.Int("axis") + rank) % rank];
  if (length == 1 && !dice.Chance(3)) length = dice.Between(2, 5);
  params.Set("x", x);
}

void DrawSoftmaxData(Dice& dice, const Signature& signature, Params& params) {
  // In a long row only a peaked pattern leaves outputs that f16 can hold.
  const int flat = signature.reduction <= 500 ? 1 : 0;
  // The wider types hold them all, and there a part of the sum that is lost shows.
  const bool even = flat || (dice.Since(3) && params.Type() != ElementType::kF16);
  params.SetWord("data", dice.WeightedWord("data", {{even ? 30 : 0, "uniform"},
                                                    {8 * flat, "ints"},
                                                    {6 * flat, "negative"},
                                                    {6 * flat, "offset"},
                                                    {6, "wide"},
                                                    {10, "large"},
                                                    {10 * flat, "very_negative"},
                                                    {12, "rising"},
                                                    {12, "peaked"}}));
}

void AddSoftmaxFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& x = params.Ints("x");
  const int64_t axis = (params.Int("axis") + std::ssize(x)) % std::ssize(x);
  const int64_t inner = ElementCount(std::span(x).subspan(axis + 1));
  AddAxisFeature(params, features);
  features.insert(features.end(),
                  {{"rank", CountLevel(std::ssize(x))},
                   {"length", SizeLevel(signature.reduction)},
                   {"length tail", TailLevel(signature.reduction)},
                   {"inner size", SizeLevel(inner)},
                   {"inner tail", TailLevel(inner)},
                   {"outer size", SizeLevel(ElementCount(std::span(x).first(axis)))}});
}

}  // namespace

OpGenerator SoftmaxGenerator() {
  return WithViewsInPlace({"softmax",
                           {DataKey({"large", "very_negative", "rising", "peaked"})},
                           DrawSoftmax,
                           DrawSoftmaxData,
                           FillSoftmax,
                           AddSoftmaxFeatures,
                           AddSimplerAxes});
}

}  // namespace opcert
