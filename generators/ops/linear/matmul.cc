#include "generators/draw/reach.h"
#include "generators/draw/sizes.h"
#include "generators/ops/linear/linear_data.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/traits.h"
#include "reference/ops/linear/linear.h"

namespace opcert {
namespace {

// The position of the reduced axis, counted from the end.
int64_t InnerFromEnd(const Params& params, std::string_view operand) {
  const bool transposed = params.Int(operand == "x" ? "transpose_x" : "transpose_w");
  return (operand == "x") == transposed ? 2 : 1;
}

void DrawMatmul(Dice& dice, Budget budget, Params& params) {
  DrawLinearKeys(dice, budget, params);
  params.SetInt("transpose_x", dice.Chance(30));
  params.SetInt("transpose_w", dice.Chance(45));
  const bool quantized = KindOf(params) == LinearKind::kWeightOnly;
  if (!quantized && dice.Chance(40)) params.SetWord("weights", "runtime");
  Shape limits = {dice.Chance(15) ? 1 : 130, 520, 130};
  limits.resize(3 + dice.Weighted<size_t>({{30, 0}, {35, 1}, {28, 2}, {7, 3}}), 5);
  if (budget.reach == Reach::kBroad) limits[0] = 130;
  budget = ForProduct(budget.Per(2));
  const Shape sizes = DrawsWholeBlocks(dice, params)
                          ? DrawSizesInBlocks(dice, budget, params.Int("block"), limits, 1)
                          : DrawSizes(dice, budget, limits, 1);
  Shape x(sizes.begin() + 3, sizes.end());
  Shape w = quantized ? Shape() : x;
  for (size_t axis = 0; axis < w.size(); ++axis) {
    if (dice.Chance(40)) (dice.Chance(50) ? x : w)[axis] = 1;
  }
  if (Shape& shorter = dice.Chance(70) ? w : x; !w.empty() && dice.Chance(35)) {
    shorter.erase(shorter.begin(), shorter.begin() + dice.Between(1, std::ssize(shorter)));
  }
  x.insert(x.end(), {sizes[0], sizes[1]});
  w.insert(w.end(), {sizes[1], sizes[2]});
  if (params.Int("transpose_x")) std::iter_swap(x.end() - 1, x.end() - 2);
  if (params.Int("transpose_w")) std::iter_swap(w.end() - 1, w.end() - 2);
  params.Set("x", x);
  params.Set("w", w);
}

void AddMatmulFeatures(const Params& params, const Signature& signature, Features& features) {
  const Shape& y = signature.outputs[0].shape;
  const auto matrices = [](const Shape& s) {
    return ElementCount(std::span(s).first(s.size() - 2));
  };
  const bool x_repeats = matrices(params.Ints("x")) < matrices(y);
  const bool w_repeats = matrices(params.Ints("w")) < matrices(y);
  features.insert(features.end(), {{"batch", matrices(y) > 1 ? "2+" : "1"},
                                   {"broadcast", x_repeats   ? (w_repeats ? "both" : "x")
                                                 : w_repeats ? "w"
                                                             : "none"},
                                   {"rank", CountLevel(std::ssize(y))},
                                   {"rows", SizeLevel(y[y.size() - 2])},
                                   {"row tail", TailLevel(y[y.size() - 2])},
                                   {"columns", SizeLevel(y.back())},
                                   {"column tail", TailLevel(y.back())}});
  features.push_back(
      {"least size", TileLevel(std::min({y[y.size() - 2], y.back(), signature.reduction}))});
  AddLinearFeatures(params, signature, features);
}

// Sets an axis of x and one of w, each counted from the end, to one size.
void AddCoupled(const Params& params, int64_t in_x, int64_t in_w, std::vector<Params>& steps) {
  Shape x = params.Ints("x");
  Shape w = params.Ints("w");
  if (in_x > std::ssize(x) || in_w > std::ssize(w)) return;
  const int64_t n = x.end()[-in_x];
  for (const int64_t size :
       {int64_t{1}, int64_t{2}, n % 8, n % 16 + 16, n / 2, n - 16, n - 4, n - 1}) {
    if (size < 1 || size >= n) continue;
    x.end()[-in_x] = w.end()[-in_w] = size;
    steps.emplace_back(params).Set("x", x);
    steps.back().Set("w", w);
  }
}

void SimplerMatmul(const Params& params, std::vector<Params>& steps) {
  AddSimplerLinear(params, steps);
  for (const std::string operand : {"x", "w"}) {
    if (!params.Int("transpose_" + operand)) continue;
    Shape shape = params.Ints(operand);
    std::iter_swap(shape.end() - 1, shape.end() - 2);
    steps.emplace_back(params).Set(operand, shape);
    steps.back().Reset("transpose_" + operand);
  }
  for (int64_t batch_axis = 3; batch_axis <= 5; ++batch_axis) {
    AddCoupled(params, batch_axis, batch_axis, steps);
  }
  AddCoupled(params, InnerFromEnd(params, "x"), InnerFromEnd(params, "w"), steps);
}

void SpoilMatmul(Dice& dice, Params& params) {
  Shape w = params.Ints("w");
  w.end()[w.size() > 2 && dice.Chance(50) ? -3 : -InnerFromEnd(params, "w")] += dice.Between(1, 2);
  params.Set("w", w);
}

}  // namespace

OpGenerator MatmulGenerator() {
  OpGenerator generator =
      WithWeights({"matmul", LinearDataKeys() + Schema{LimitKey("wmax")}, DrawMatmul,
                   DrawLinearData, FillLinear, AddMatmulFeatures, SimplerMatmul, SpoilMatmul});
  // A matrix may be multiplied by itself.
  std::ranges::find(generator.views, "w", &Viewable::name)->kind = Viewable::Kind::kActivation;
  return WithProductSizes(std::move(generator));
}

}  // namespace opcert
