#include "generators/ops/normalization_generator.h"

#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

// A mean as far from the spread as the type resolves, and as the bound for any order can judge.
void FillOffset(double length, Random& random, Tensor& x) {
  const double resolved = Pow2(FormatOf(x.type).digits - 4);
  const double ratio = std::min({1e4, resolved, std::max(3e5 / (length + 8), 2.0)});
  const double mean = random.WithSign(random.Real(64, 128));
  const double reach = 1.75 * mean / ratio;
  FillWith(x, [&] { return mean + random.Real(-reach, reach); });
}

// ramp and outlier follow the data of ncnn's group norm test.
void FillByChannel(std::string_view pattern, Tensor& x) {
  const int64_t channels = x.shape.size() > 1 ? x.shape[1] : 1;
  const int64_t pixels = std::ssize(x.values) / x.shape[0] / channels;
  for (int64_t i = 0; i < std::ssize(x.values); ++i) {
    const int64_t channel = i / pixels % channels;
    const int64_t pixel = i % pixels;
    double& value = x.values[i];
    if (pattern == "ramp") {
      value = 10 + 0.5 * static_cast<double>(channel) + static_cast<double>(pixel % 7 - 3) / 8;
    } else if (channels % 2 == 0 || channel + 1 < channels) {
      value = (channel % 2 ? -1 : 1) * (channel < 2 && pixel < 4 ? 64 : 1.0 / 64);
    }
  }
}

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

Schema NormalizationDataKeys() { return {DataKey({"near_eps", "large", "ramp", "outlier"})}; }

void DrawNormalizationKeys(Dice& dice, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  params.Set("eps", dice.Weighted<double>({{6, 1e-5}, {2, 1e-6}, {2, 1e-3}, {1, 0.1}, {1, 1e-12}}));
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
                   {4 * usual_eps, "zero_rows"}}));
}

void FillNormalization(const Params& params, const Signature& signature, Inputs& inputs) {
  Tensor& x = inputs.tensors[0];
  Random random = StreamOf(params, "x");
  const std::string_view pattern = params.Word("data");
  if (pattern == "offset") {
    FillOffset(static_cast<double>(signature.reduction), random, x);
  } else if (pattern == "ramp" || pattern == "outlier") {
    FillByChannel(pattern, x);
  } else if (pattern == "near_eps") {
    FillFloats("uniform", std::sqrt(3 * params.Real("eps")), random, x);
  } else {
    // The squares of large values leave f16's range.
    FillFloats(pattern, pattern == "large" ? 1000 : 1, random, x);
  }
  Random affine = StreamOf(params, "gamma");
  if (Tensor* gamma = inputs.Find("gamma")) {
    FillWith(*gamma, [&] { return affine.WithSign(affine.Real(0.5, 1.5)); });
  }
  if (Tensor* beta = inputs.Find("beta")) FillFloats("uniform", 1, affine, *beta);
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
