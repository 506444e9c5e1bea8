#include "generators/ops/linear/linear_generator.h"

#include "generators/ops/common_draws.h"
#include "reference/ops/linear/linear.h"

namespace opcert {
namespace {

bool TakesIntegers(const Params& params) {
  const std::vector<std::string>& types = params.FindKey("type")->words;
  return std::count(types.begin(), types.end(), "s8") > 0;
}

void DrawIntegerKeys(Dice& dice, Params& params) {
  const int64_t scheme = dice.Between(0, 2);
  params.SetWord("type", scheme == 0 ? "s8" : "u8");
  if (scheme == 1) params.SetWord("wtype", "s8");
  params.SetInt("per_channel", dice.Chance(scheme == 2 ? 20 : 55));
  if (!dice.Chance(15)) return;
  const auto low = static_cast<int64_t>(Lowest(params.Type()));
  params.Set("clamp", Shape{low + dice.Between(0, 90), low + dice.Between(170, 255)});
}

void DrawWeightOnlyKeys(Dice& dice, Params& params) {
  params.SetWord("wtype", dice.PickWord("wtype", {"s8", "u8", "s4", "u4"}));
  params.SetWord("asym", dice.PickWord("asym", {"none", "zero_point", "offset"}));
  if (dice.Since(3) && dice.Chance(50)) {
    // The formats of language models, of which many are symmetric.
    params.SetInt("block",
                  dice.Weighted<int64_t>({{2, 16}, {10, 32}, {3, 64}, {3, 128}, {2, 256}}));
    if (dice.Chance(35)) params.Reset("asym");
  } else if (dice.Chance(50)) {
    params.SetInt("block", dice.Pick<int64_t>({2, 3, 4, 8, 16, 16, 32, 32, 64, 128}));
  } else {
    params.SetInt("per_channel", dice.Chance(80));
  }
}

void DrawQuantization(Dice& dice, Params& params) {
  const int64_t roll = dice.Between(0, 99);
  // Weight-only kernels are mostly those of matrix products.
  const int64_t weight_only = dice.Since(3) && !params.FindKey(Key::Role::kWindow) ? 27 : 14;
  if (roll < 26 && TakesIntegers(params) && dice.Admits("type", "s8")) {
    DrawIntegerKeys(dice, params);
  } else if (roll >= 100 - weight_only && MayDraw(dice, params, "wtype")) {
    DrawWeightOnlyKeys(dice, params);
  }
}

const char* DrawFloatPattern(Dice& dice, const Params& params, int64_t terms) {
  const bool narrow = params.Type() != ElementType::kF32;
  const int probe = params.Word("act") == "relu6" ? 0 : 1;
  // On a long sum the bound is loose, and only exact data and the statistic still bite.
  const int bounded = terms <= 600 ? 1 : 0;
  return dice.WeightedWord("data", {{28, "uniform"},
                                    {28, "ints"},
                                    {5, "unit_ints"},
                                    {4, "one_hot_x"},
                                    {4, "one_hot_w"},
                                    {4, "two_hot"},
                                    {narrow * probe * bounded * 8, "rounding"},
                                    {4 * bounded, "positive"},
                                    {2 * bounded, "negative"},
                                    {2 * bounded, "constant"},
                                    {4 * bounded * probe, "wide"},
                                    {3 * bounded, "cancel"},
                                    {3 * bounded, "offset"},
                                    {3 * bounded, "zero_rows"}});
}

void DrawIntegerData(Dice& dice, int64_t terms, Params& params) {
  // Full-range products could overflow an int32 accumulator beyond this length.
  const int full = terms <= 16'000 ? 1 : 0;
  params.SetWord("data", dice.WeightedWord("data", {{40 * full, "uniform"},
                                                    {22, "ints"},
                                                    {12, "ties"},
                                                    {12 * full, "extremes"},
                                                    {4 * full, "positive"},
                                                    {3 * full, "negative"},
                                                    {2 * full, "constant"},
                                                    {5 * full, "zero_rows"}}));
  const ElementType type = params.Type();
  DrawZeroPoint(dice, "xzero", type, params);
  if (WeightType(params) == ElementType::kU8 || dice.Chance(8)) {
    DrawZeroPoint(dice, "wzero", WeightType(params), params);
  }
  // The zero point stays clear of the upper clamp, or every output would sit on it.
  const auto low = static_cast<int64_t>(Lowest(type));
  if (params.Has("clamp")) {
    params.SetInt("yzero", low + dice.Between(95, 150));
  } else if (dice.Chance(80)) {
    params.SetInt("yzero", low + (dice.Chance(15) ? 0 : dice.Between(0, 200)));
  }
  // Engines restrict weights to a symmetric range, or to 7 bits against saturation.
  if (full && WeightType(params) == ElementType::kS8 && !params.Has("wzero") && dice.Chance(45)) {
    params.SetInt("wmax", dice.Pick<int64_t>({63, 63, 127}));
  }
  if (dice.Since(3) && type == ElementType::kS8 && dice.Chance(5)) params.SetInt("xmax", 127);
  // The scale that is left automatic keeps the outputs spread, but not round the limit of ReLU6.
  if (params.Word("data") == "ties") return;
  DrawScale(dice, "xscale", params);
  if (params.Word("act") != "relu6")
    DrawScale(dice, dice.Since(3) && dice.Chance(50) ? "wscale" : "yscale", params);
}

void ResetAll(std::initializer_list<std::string_view> keys, Params& params) {
  for (const std::string_view key : keys) {
    if (params.FindKey(key)) params.Reset(key);
  }
}

}  // namespace

void DrawLinearKeys(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  // Broad cases are few, and more backends take floats than take either kind of integer.
  if (budget.reach != Reach::kBroad || dice.Chance(45)) DrawQuantization(dice, params);
  if (MayDraw(dice, params, "bias")) params.SetInt("bias", dice.Chance(70));
  if (MayDraw(dice, params, "act"))
    params.SetWord("act", dice.PickWord("act", {"none", "none", "relu", "relu6"}));
  if (dice.Chance(KindOf(params) == LinearKind::kFloat ? 15 : 6)) {
    params.SetWord("weights", "runtime");
  }
  if (MayDraw(dice, params, "layout")) params.SetWord("layout", DrawLayout(dice));
}

bool DrawsWholeBlocks(Dice& dice, const Params& params) {
  return dice.Since(3) && params.Has("block") && params.Int("block") >= 16 && dice.Chance(80);
}

Shape DrawSizesInBlocks(Dice& dice, Budget budget, int64_t block, Shape limits, size_t reduced) {
  if (budget.long_size || budget.volume > 0) {
    Shape sizes = DrawSizes(dice, budget, limits, reduced);
    // Beside a long axis, a few terms that became a block would cost many times the budget.
    if (2 * sizes[reduced] >= block) sizes[reduced] = RoundUpTo(block, sizes[reduced]);
    return sizes;
  }
  // Kernels unroll over up to eight blocks, and each number that is left over is another tail.
  const int64_t terms = block * dice.Between(1, std::max<int64_t>(512 / block, 5));
  limits[reduced] = 1;
  Shape sizes = DrawSizes(dice, budget.Per(terms), limits, reduced);
  sizes[reduced] = terms;
  return sizes;
}

void DrawLinearData(Dice& dice, const Signature& signature, Params& params) {
  const int64_t terms = signature.reduction;
  switch (KindOf(params)) {
    case LinearKind::kFloat:
      params.SetWord("data", DrawFloatPattern(dice, params, terms));
      break;
    case LinearKind::kWeightOnly:
      params.SetWord("data",
                     terms > 600
                         ? "ints"
                         : dice.PickWord("data", {"uniform", "uniform", "uniform", "ints", "ints",
                                                  "ints", "positive", "extremes", "zero_rows"}));
      // As for integer ops, some engines keep weights in a symmetric range.
      if (dice.Since(2) && WeightType(params) == ElementType::kS8 && dice.Chance(60)) {
        params.SetInt("wmax", 127);
      }
      break;
    case LinearKind::kInteger:
      DrawIntegerData(dice, terms, params);
  }
  // Under a ReLU, a handful of outputs could all be 0 and prove nothing.
  if (params.Word("act").starts_with("relu") && ElementCount(signature.outputs[0].shape) < 6) {
    params.SetWord("data", KindOf(params) == LinearKind::kWeightOnly || terms > 600
                               ? params.Word("data")
                               : "positive");
  }
}

void AddLinearFeatures(const Params& params, const Signature& signature, Features& features) {
  features.push_back({"reduction", SizeLevel(signature.reduction)});
  features.push_back({"reduction tail", TailLevel(signature.reduction)});
  if (!params.FindKey("wtype")) return;
  if (!params.Has("wtype")) features.push_back({"wtype", "as type"});
  const int64_t block = params.Int("block");
  features.push_back({"blocks", block == 0                         ? "none"
                                : signature.reduction % block == 0 ? "whole"
                                                                   : "partial"});
  features.push_back({"block size", block == 0    ? "none"
                                    : block < 32  ? "2-31"
                                    : block == 32 ? "32"
                                                  : "33+"});
  if (!TakesIntegers(params)) return;
  const auto shifted = [&](std::string_view key) { return params.Has(key) && params.Int(key); };
  features.push_back({"clamp", YesNo(params.Has("clamp"))});
  features.push_back({"input zero point", YesNo(shifted("xzero"))});
}

void AddSimplerLinear(const Params& params, std::vector<Params>& steps) {
  if (KindOf(params) == LinearKind::kFloat) return;
  ResetAll({"type", "wtype", "per_channel", "block", "asym", "clamp", "xscale", "xzero", "wscale",
            "wzero", "yscale", "yzero", "xmax", "wmax"},
           steps.emplace_back(params));
  if (KindOf(params) == LinearKind::kInteger) {
    Params& signed_bytes = steps.emplace_back(params);
    ResetAll({"wtype", "clamp", "xzero", "wzero", "yzero"}, signed_bytes);
    signed_bytes.SetWord("type", "s8");
  } else {
    steps.emplace_back(params).SetWord("wtype", "s8");
  }
}

void AddSimplerGroups(const Params& params, std::vector<Params>& steps) {
  const int64_t groups = params.Int("groups");
  if (groups <= 1) return;
  const bool has_filters = params.FindKey("oc");
  const int64_t channels = params.Ints("x")[1] / groups;
  const int64_t filters = has_filters ? params.Int("oc") / groups : 1;
  const auto add = [&](int64_t new_groups, int64_t new_channels, int64_t new_filters) {
    Params& step = steps.emplace_back(params);
    step.SetInt("groups", new_groups);
    if (has_filters) step.SetInt("oc", new_groups * new_filters);
    for (const char* key : {"x", "then_x"}) {
      if (!params.Has(key)) continue;
      Shape x = params.Ints(key);
      x[1] = new_groups * new_channels;
      step.Set(key, x);
    }
  };
  const auto smaller = [](int64_t n) {
    Shape sizes = {1, 2, n % 4, n % 8, n % 16, n / 2, n - 16, n - 8, n - 4, n - 2, n - 1};
    std::erase_if(sizes, [&](int64_t size) { return size < 1 || size >= n; });
    return sizes;
  };
  for (const int64_t size : smaller(groups)) add(size, channels, filters);
  for (const int64_t size : smaller(channels)) add(groups, size, filters);
  for (const int64_t size : smaller(filters)) add(groups, channels, size);
}

void SpoilGroups(Dice& dice, Params& params) {
  if (params.FindKey("sparse")) params.Reset("sparse");
  params.SetInt("groups", params.Int("groups") + dice.Between(1, 4));
}

}  // namespace opcert
