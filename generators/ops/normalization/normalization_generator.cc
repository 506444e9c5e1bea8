#include "generators/ops/normalization/normalization_generator.h"

#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawTrailing(Dice& dice, Budget budget, Params& params) {
  DrawNormalizationKeys(dice, params);
  Shape x = DrawShape(dice, budget.Per(24), 1, 5);
  // A run of one element says little, so few are drawn.
  if (x.back() == 1 && !dice.Chance(3)) x.back() = dice.Between(2, 9);
  params.Set("x", x);
  if (dice.Chance(35)) params.SetInt("axis", dice.Between(-std::ssize(x), std::ssize(x) - 1));
}

void AddTrailingFeatures(const Params& params, const Signature& signature, Features& features) {
  AddAxisFeature(params, features);
  AddNormalizationFeatures(params, signature, features);
}

}  // namespace

Schema NormalizationDataKeys() {
  return {DataKey({"near_eps", "large", "ramp", "outlier", "needles"})};
}

void DrawNormalizationKeys(Dice& dice, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  params.Set("eps", dice.Weighted<double>({{6, 1e-5}, {2, 1e-6}, {2, 1e-3}, {1, 0.1}, {1, 1e-12}}));
  // The third is f32's own epsilon, which PyTorch's RMS norm takes by default.
  if (dice.Since(3) && dice.Chance(12))
    params.Set("eps", dice.Pick({1e-8, 1e-7, 1.1920929e-7, 2e-5, 1e-4, 0.01}));
  params.SetInt("affine", dice.Chance(65));
}

void DrawNormalizationData(Dice& dice, const Signature& signature, Params& params) {
  // A tiny eps needs a spread that f16 cannot hold, and makes a zero variance ill-conditioned.
  const int usual_eps = params.Real("eps") >= 1e-6 ? 1 : 0;
  const int several = signature.reduction > 3 ? 1 : 0;
  params.SetWord(
      "data",
      dice.WeightedWord(
          "data", {{36, "uniform"},
                   {14 * several, "offset"},
                   {14 * usual_eps, "near_eps"},
                   {8, "ints"},
                   {6, "positive"},
                   {3, "negative"},
                   {6, "wide"},
                   {4, "large"},
                   {signature.reduction > 500 ? 25 : 0, "outlier"},
                   {signature.reduction > 500 && signature.inputs.size() > 2 ? 12 * usual_eps : 0,
                    "constant"},
                   {2 * several, "ramp"},
                   {4 * usual_eps, "zero_rows"},
                   {NeedlesWeight(signature), "needles"}}));
}

void AddNormalizationFeatures(const Params& params, const Signature& signature,
                              Features& features) {
  const Shape& x = params.Ints("x");
  const double eps = params.Real("eps");
  features.insert(features.end(),
                  {{"rank", x.size() == 5   ? "5"
                            : x.size() == 4 ? "4"
                                            : CountLevel(std::ssize(x))},
                   {"length", SizeLevel(signature.reduction)},
                   {"length tail", TailLevel(signature.reduction)},
                   {"runs of statistics", SizeLevel(ElementCount(x) / signature.reduction)},
                   {"eps", eps == 1e-5  ? "default"
                           : eps < 1e-5 ? "small"
                                        : "large"}});
}

OpGenerator TrailingNormalizationGenerator(std::string_view op) {
  return WithShift({op, NormalizationDataKeys(), DrawTrailing, DrawNormalizationData,
                    FillNormalization, AddTrailingFeatures, AddSimplerAxes});
}

}  // namespace opcert
