// Choices that many ops make in the same way.
#pragma once

#include "generators/case/op_generator.h"
#include "generators/draw/sizes.h"

namespace opcert {

// For draws that ops share: whether this op has the key, and the sweep may draw it.
inline bool MayDraw(const Dice& dice, const Params& params, std::string_view key) {
  return params.FindKey(key) && dice.Admits(key);
}

inline const char* DrawFloatType(Dice& dice, std::string_view key = "type") {
  return dice.WeightedWord(key, {{50, "f32"}, {28, "f16"}, {22, "bf16"}});
}

inline const char* DrawLayout(Dice& dice) {
  return dice.WeightedWord("layout", {{38, "nchw"}, {38, "nhwc"}, {24, "nc4hw4"}});
}

// Among patterns whose weights come to about 100. The longer a reduction, the less the others see.
inline int NeedlesWeight(const Signature& signature) {
  return signature.reduction > 4096 ? 150 : signature.reduction > 256 ? 30 : 0;
}

// Leaves the key automatic, or sets it to an end of the type or to anything between.
inline void DrawZeroPoint(Dice& dice, std::string_view key, ElementType type, Params& params) {
  if (dice.Chance(25)) return;
  const auto low = static_cast<int64_t>(Lowest(type));
  const auto high = static_cast<int64_t>(Highest(type));
  params.SetInt(key, dice.Weighted<int64_t>({{3, low}, {1, high}, {12, dice.Between(low, high)}}));
}

// Leaves the key automatic, or sets it to a scale as calibration gives them: of an image, of a
// probability, after ReLU6, of a weight, or of an outlier.
inline void DrawScale(Dice& dice, std::string_view key, Params& params) {
  if (!dice.Since(3) || !dice.Chance(15)) return;
  params.Set(key, dice.Pick({0.00392157, 0.00390625, 0.0235294, 0.0002, 0.75, 12.5}));
}

// The features of a tensor that is walked as one flat array, or channel by channel.
inline void AddElementwiseFeatures(const Params& params, const Signature& /*signature*/,
                                   Features& features) {
  const Shape& x = params.Ints("x");
  features.insert(features.end(), {{"rank", CountLevel(std::ssize(x))},
                                   {"elements", SizeLevel(ElementCount(x))},
                                   {"element tail", TailLevel(ElementCount(x))},
                                   {"channel tail", TailLevel(x.size() > 1 ? x[1] : 1)}});
}

inline void AddAxisFeature(const Params& params, Features& features) {
  const int64_t rank = std::ssize(params.Ints("x"));
  const int64_t axis = (params.Int("axis") + rank) % rank;
  features.push_back({"axis", axis == rank - 1 ? "last" : axis == 0 ? "first" : "inner"});
}

// Steps that drop an axis of x, while `axis` keeps its meaning.
inline void AddSimplerAxes(const Params& params, std::vector<Params>& steps) {
  const Shape& x = params.Ints("x");
  const int64_t rank = std::ssize(x);
  const int64_t axis = params.Int("axis") + (params.Int("axis") < 0 ? rank : 0);
  for (int64_t dropped = 0; dropped < rank && rank > 1; ++dropped) {
    if (dropped == axis) continue;
    Shape fewer = x;
    fewer.erase(fewer.begin() + dropped);
    steps.emplace_back(params).Set("x", fewer);
    steps.back().SetInt("axis", std::max<int64_t>(axis - rank + (dropped > axis), INT32_MIN));
  }
}

// A shape of any rank from `min_rank` to `max_rank`.
inline Shape DrawShape(Dice& dice, Budget budget, int64_t min_rank, int64_t max_rank) {
  // Shared among more axes, a large volume would leave each of them short.
  const bool rows = budget.reach == Reach::kBroad && dice.Chance(70);
  Shape limits(rows ? dice.Between(2, 3) : dice.Between(min_rank, max_rank), 33);
  if (limits.size() > 2) limits.front() = dice.BatchLimit();
  limits.back() = limits.size() > 2 ? 130 : 1100;
  return DrawSizes(dice, budget, limits, limits.size() - 1);
}

}  // namespace opcert
