#include "generators/ops/linear/convolution_generator.h"

#include <array>

#include "generators/draw/reach.h"
#include "generators/draw/sizes.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/window_generator.h"

namespace opcert {

Shape DrawConvolutionSizes(Dice& dice, Budget budget, Params& params) {
  const Shape& k = params.Ints("k");
  const Shape& stride = params.Ints("stride");
  const int64_t taps = k[0] * k[1];
  // Only channels that are not split into groups make a long sum.
  const int split = budget.reach == Reach::kDeep ? 0 : 1;
  // Limits for groups, and for channels and filters in each.
  const auto limits =
      dice.Weighted<std::array<int64_t, 3>>({{48, {1, 130, 130}},
                                             {20 * split, {130, 1, 1}},
                                             {10 * split, {34, 1, 5}},
                                             {22 * split, {6, 34, 34}},
                                             {dice.Since(3) ? 4 * split : 0, {66, 9, 9}}});
  const bool depthwise = limits[1] == 1;
  budget = limits[0] > 9 ? VolumePer(std::max(taps / 4, stride[0] * stride[1]), budget)
                         : VolumePer(std::max(taps, stride[0] * stride[1]), ForProduct(budget));
  // A few groups share the volume, since there are at least two.
  if (limits[0] > 1 && limits[0] <= 9) budget = VolumePer(4, budget);
  if (budget.reach == Reach::kDeep) budget.long_size = (budget.long_size + taps - 1) / taps;
  budget = budget.Per(depthwise ? 4 : 1);
  const Shape all = {dice.BatchLimit(), limits[0], limits[1], limits[2], 18, 66};
  const bool whole_blocks = taps == 1 && !depthwise && DrawsWholeBlocks(dice, params);
  Shape sizes = whole_blocks ? DrawSizesInBlocks(dice, budget, params.Int("block"), all, 2)
                             : DrawSizes(dice, budget, all, 2);
  if (budget.reach == Reach::kBroad && limits[0] == 1 && dice.Chance(80)) {
    // A product's tiles span channels, filters and pixels, and the pixels have two axes.
    for (const size_t axis : {2, 3}) sizes[axis] *= taps == 1 ? 4 : 2;
    for (const size_t axis : {4, 5}) sizes[axis] = (sizes[axis] + 1) / (taps == 1 ? 4 : 2) + 1;
  }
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
  const int64_t pixels = ElementCount(signature.outputs[0].shape) / params.Int("oc");
  features.push_back({"least size", TileLevel(std::min({pixels, lanes, params.Ints("x")[1]}))});
  AddWindowFeatures(params, signature, features);
  AddLinearFeatures(params, signature, features);
}

}  // namespace opcert
