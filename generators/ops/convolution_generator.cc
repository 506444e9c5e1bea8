#include "generators/ops/convolution_generator.h"

#include <array>

#include "generators/ops/linear_generator.h"
#include "generators/ops/window_generator.h"

namespace opcert {

Shape DrawConvolutionSizes(Dice& dice, Budget budget, Params& params) {
  // Limits for groups, and for channels and filters in each.
  const auto limits = dice.Weighted<std::array<int64_t, 3>>(
      {{48, {1, 130, 130}}, {20, {130, 1, 1}}, {10, {34, 1, 5}}, {22, {6, 34, 34}}});
  const bool depthwise = limits[1] == 1;
  const Shape sizes = dice.Sizes(budget.Per(depthwise ? 4 : 1),
                                 {dice.BatchLimit(), limits[0], limits[1], limits[2], 18, 66});
  const int64_t groups = limits[0] == 1 ? 1 : std::max<int64_t>(2, sizes[1]);
  params.SetInt("groups", groups);
  params.SetInt("oc", groups * sizes[3]);
  return {sizes[0], groups * sizes[2], sizes[4], sizes[5]};
}

void AddConvolutionFeatures(const Params& params, const Signature& signature, Features& features) {
  const int64_t groups = params.Int("groups");
  const int64_t channels = params.Ints("x")[1] / groups;
  const int64_t filters = params.Int("oc") / groups;
  const bool depthwise = groups > 1 && channels == 1;
  // Depthwise kernels vectorize across groups.
  const int64_t lanes = depthwise ? params.Int("oc") : filters;
  features.insert(features.end(), {{"grouping", groups == 1    ? "dense"
                                                : !depthwise   ? "grouped"
                                                : filters == 1 ? "depthwise"
                                                               : "depthwise multiplier"},
                                   {"input channels", SizeLevel(channels)},
                                   {"input channel tail", TailLevel(channels)},
                                   {"output channels", SizeLevel(lanes)},
                                   {"output channel tail", TailLevel(lanes)}});
  AddWindowFeatures(params, signature, features);
  AddLinearFeatures(params, signature, features);
}

}  // namespace opcert
