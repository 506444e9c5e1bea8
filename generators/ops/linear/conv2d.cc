#include "generators/ops/linear/convolution_generator.h"
#include "generators/ops/linear/linear_data.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/traits.h"
#include "generators/ops/window_generator.h"
#include "reference/ops/linear/linear.h"

namespace opcert {
namespace {

void DrawConv(Dice& dice, Budget budget, Params& params) {
  DrawLinearKeys(dice, budget, params);
  const int64_t taps = DrawWindow(dice, budget, true, params);
  const Shape sizes = DrawConvolutionSizes(dice, budget.Per(taps), params);
  params.Set("x", Shape{sizes[0], sizes[1], InputSizeFor(dice, params, 0, sizes[2]),
                        InputSizeFor(dice, params, 1, sizes[3])});
  if (params.Int("groups") == 1 && KindOf(params) == LinearKind::kFloat && dice.Chance(18)) {
    params.SetInt("sparse", dice.Since(3) && dice.Chance(20) ? dice.Pick<int64_t>({2, 16})
                                                             : dice.Pick<int64_t>({1, 4, 8}));
    params.Reset("weights");
  }
}

void DrawData(Dice& dice, const Signature& signature, Params& params) {
  DrawLinearData(dice, signature, params);
  if (params.Int("sparse") == 0) return;
  params.SetInt("sparsity", dice.Since(3) && dice.Chance(20)
                                ? dice.Pick<int64_t>({0, 85, 95, 98})
                                : dice.Pick<int64_t>({20, 50, 75, 75, 90}));
  // Thinning would leave the sparse probes empty.
  if (params.Word("data").find("hot") != std::string_view::npos) params.SetWord("data", "ints");
}

void AddConvFeatures(const Params& params, const Signature& signature, Features& features) {
  AddConvolutionFeatures(params, signature, features);
  const int64_t block = params.Int("sparse");
  const std::string_view rare = block == 1 ? "1" : block ? "other" : "no";
  features.push_back({"sparse", block == 8 ? "8" : block == 4 ? "4" : rare});
}

void SimplerConv(const Params& params, std::vector<Params>& steps) {
  AddSimplerLinear(params, steps);
  AddSimplerGroups(params, steps);
  AddSimplerWindows(params, steps);
}

void SpoilConv(Dice& dice, Params& params) {
  (dice.Chance(50) ? SpoilGroups : SpoilWindow)(dice, params);
}

}  // namespace

OpGenerator Conv2dGenerator() {
  return WithWindow(WithWeights(
      {"conv2d", LinearDataKeys() + IntegerDataKeys() + Schema{IntKey("sparsity", 75, 0, 100)},
       DrawConv, DrawData, FillLinear, AddConvFeatures, SimplerConv, SpoilConv}));
}

}  // namespace opcert
