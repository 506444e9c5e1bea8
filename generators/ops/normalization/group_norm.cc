#include "generators/ops/common_draws.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/normalization/normalization_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void Draw(Dice& dice, Budget budget, Params& params) {
  DrawNormalizationKeys(dice, params);
  params.SetWord("layout", DrawLayout(dice));
  // Batch, groups, channels in a group, then the spatial axes.
  Shape limits = {dice.BatchLimit(), dice.Chance(20) ? 1 : 34, dice.Chance(20) ? 1 : 34};
  const auto spatial = dice.Weighted<size_t>({{12, 0}, {25, 1}, {48, 2}, {15, 3}});
  limits.resize(3 + spatial, spatial == 1 ? 260 : 20);
  // Nearly every model has 32 groups.
  const bool usual_groups = budget.volume > 0 && !budget.long_size && dice.Chance(50);
  if (usual_groups) limits[1] = 1;
  Shape x =
      DrawSizes(dice, VolumePer(usual_groups ? 32 : 1, budget.Per(24)), limits, limits.size() - 1);
  if (usual_groups) x[1] = 32;
  // A group of one element normalizes to 0 whatever it holds, so few are drawn.
  if (ElementCount(std::span(x).subspan(2)) == 1 && !dice.Chance(3)) x.back() = dice.Between(2, 9);
  params.SetInt("groups", x[1]);
  x[2] *= x[1];
  x.erase(x.begin() + 1);
  params.Set("x", x);
}

void AddFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& x = params.Ints("x");
  const int64_t channels = x[1] / params.Int("groups");
  features.insert(features.end(), {{"batch", x[0] > 1 ? "2+" : "1"},
                                   {"groups", SizeLevel(params.Int("groups"))},
                                   {"channels in a group", SizeLevel(channels)},
                                   {"group channel tail", TailLevel(channels)},
                                   {"channel tail", TailLevel(x[1])},
                                   {"pixel tail", TailLevel(signature.reduction / channels)}});
  AddNormalizationFeatures(params, signature, features);
}

}  // namespace

OpGenerator GroupNormGenerator() {
  return WithShift({"group_norm", NormalizationDataKeys(), Draw, DrawNormalizationData,
                    FillNormalization, AddFeatures, AddSimplerGroups, SpoilGroups});
}

}  // namespace opcert
