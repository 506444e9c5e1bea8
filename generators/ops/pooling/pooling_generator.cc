#include "generators/ops/pooling/pooling_generator.h"

#include "generators/data/patterns.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/pooling/pooling_data.h"
#include "generators/ops/readings.h"
#include "generators/ops/traits.h"
#include "generators/ops/window_generator.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

void DrawGlobal(Dice& dice, Budget budget, Params& params) {
  const bool deep = budget.reach == Reach::kDeep;
  Shape x = DrawSizes(dice, budget.Per(4), {dice.BatchLimit(), 130, deep ? 1 : 34, 34}, 3);
  if (deep && dice.Chance(70)) {
    x[2] = Root(x[3], 2);
    x[3] = (x[3] + x[2] - 1) / x[2];
  }
  params.Set("x", x);
  params.Set("k", Shape{x[2], x[3]});
  if (dice.Chance(40)) params.Set("stride", params["k"]);
  if (dice.Chance(15) && x[3] > 1) params.Set("pad", Shape{0, dice.Between(0, 1), 0, 1});
}

void DrawSliding(Dice& dice, Budget budget, Params& params) {
  const int64_t taps = DrawWindow(dice, budget, false, params);
  const int64_t step = std::max(ElementCount(params.Ints("stride")), taps / 9);
  Shape x = DrawSizes(dice, VolumePer(step, budget.Per(2 * taps + 16)),
                      {dice.BatchLimit(), 130, 18, 66}, 1);
  for (size_t axis = 0; axis < 2; ++axis)
    x[2 + axis] = InputSizeFor(dice, params, axis, x[2 + axis]);
  params.Set("x", x);
  // An input as wide as the dilation cannot slip between two taps.
  const Window window = WindowOf(params);
  if (window.rows.HasEmptyWindow()) x[2] = std::max(x[2], window.rows.dilation);
  if (window.columns.HasEmptyWindow()) x[3] = std::max(x[3], window.columns.dilation);
  params.Set("x", x);
}

void Draw(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type",
                 dice.Chance(25) ? dice.PickWord("type", {"u8", "s8"}) : DrawFloatType(dice));
  params.SetWord("layout", DrawLayout(dice));
  DrawPoolingWindows(dice, budget, params);
}

void AddFeatures(const Params& params, const Signature& signature, Features& features) {
  const Window window = WindowOf(params);
  const auto overhangs = [](const WindowAxis& axis) {
    return axis.Position(axis.output - 1, axis.kernel - 1) >= axis.input + axis.pad_end;
  };
  const int64_t channels = params.Ints("x")[1];
  features.insert(features.end(),
                  {{"channels", SizeLevel(channels)},
                   {"channel tail", TailLevel(channels)},
                   {"taps", SizeLevel(signature.reduction)},
                   {"overhang", YesNo(overhangs(window.rows) || overhangs(window.columns))}});
  AddWindowFeatures(params, signature, features);
}

void Simpler(const Params& params, std::vector<Params>& steps) {
  Params& plain = steps.emplace_back(params);
  for (const char* key : {"type", "xscale", "xzero"}) plain.Reset(key);
  AddSimplerWindows(params, steps);
}

}  // namespace

void DrawPoolingWindows(Dice& dice, Budget budget, Params& params) {
  params.SetInt("ceil", dice.Chance(35));
  if (MayDraw(dice, params, "count_pad")) params.SetInt("count_pad", dice.Chance(45));
  (dice.Chance(12) || budget.reach == Reach::kDeep ? DrawGlobal : DrawSliding)(dice, budget,
                                                                               params);
}

OpGenerator PoolingGenerator(std::string_view op,
                             void (*draw_data)(Dice&, const Signature&, Params&)) {
  return WithViews(WithReadings(WithWindow(WithQuantization(
      {op, Schema{DataKey({"rounding", "large", "lowest", "needles"})} + QuantizationKeys("x"),
       Draw, draw_data, FillPooling, AddFeatures, Simpler, SpoilWindow}))));
}

}  // namespace opcert
