#include "generators/draw/reach.h"
#include "generators/draw/sizes.h"
#include "generators/ops/linear/linear_data.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/traits.h"

namespace opcert {
namespace {

void DrawFullyConnected(Dice& dice, Budget budget, Params& params) {
  DrawLinearKeys(dice, budget, params);
  const bool broad = budget.reach == Reach::kBroad;
  const bool whole_blocks = DrawsWholeBlocks(dice, params);
  const int64_t batch = dice.Chance(25) && !broad ? 1 : 66;
  const bool image = dice.Chance(40) && !whole_blocks;
  Shape limits = image ? Shape{batch, 66, 9, 9, 130} : Shape{batch, 1100, 260};
  if (image && dice.Since(3) && dice.Chance(25)) limits.erase(limits.begin() + 2);
  budget = ForProduct(budget.Per(2));
  Shape sizes = whole_blocks ? DrawSizesInBlocks(dice, budget, params.Int("block"), limits, 1)
                             : DrawSizes(dice, budget, limits, 1);
  params.SetInt("oc", sizes.back());
  sizes.pop_back();
  params.Set("x", sizes);
}

void AddFullyConnectedFeatures(const Params& params, const Signature& signature,
                               Features& features) {
  const Shape& x = params.Ints("x");
  features.insert(features.end(), {{"rank", CountLevel(std::ssize(x))},
                                   {"batch", SizeLevel(x[0])},
                                   {"batch tail", TailLevel(x[0])},
                                   {"input channel tail", TailLevel(x[1])},
                                   {"output channels", SizeLevel(params.Int("oc"))},
                                   {"output channel tail", TailLevel(params.Int("oc"))}});
  features.push_back(
      {"least size", TileLevel(std::min({x[0], params.Int("oc"), signature.reduction}))});
  AddLinearFeatures(params, signature, features);
}

void SimplerFullyConnected(const Params& params, std::vector<Params>& steps) {
  AddSimplerLinear(params, steps);
  const Shape& x = params.Ints("x");
  if (x.size() > 2) {
    steps.emplace_back(params).Set("x", Shape{x[0], ElementCount(std::span(x).subspan(1))});
  }
}

}  // namespace

OpGenerator FullyConnectedGenerator() {
  return WithProductSizes(
      WithWeights({"fully_connected", LinearDataKeys() + IntegerDataKeys(), DrawFullyConnected,
                   DrawLinearData, FillLinear, AddFullyConnectedFeatures, SimplerFullyConnected}));
}

}  // namespace opcert
