#include "generators/ops/linear/convolution_generator.h"
#include "generators/ops/linear/linear_data.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/readings.h"
#include "generators/ops/traits.h"
#include "generators/ops/window_generator.h"

namespace opcert {
namespace {

void DrawConvTranspose(Dice& dice, Budget budget, Params& params) {
  DrawLinearKeys(dice, budget, params);
  const int64_t taps = DrawWindow(dice, budget, true, params);
  // Upsampling is what the op is for, so a stride of 2 is more usual than in a convolution.
  if (params.IsDefault(*params.FindKey("stride")) && !budget.long_size && dice.Chance(40)) {
    params.Set("stride", Shape{2, 2});
  }
  const Shape stride = params.Ints("stride");
  Shape x = DrawConvolutionSizes(dice, budget.Per(taps + 4 * stride[0] * stride[1]), params);
  const Shape pad = params.Word("pad").empty() ? params.Ints("pad") : Shape(4);
  Shape extra(2);
  for (size_t axis = 0; axis < 2; ++axis) {
    const int64_t dilation = params.Ints("dilation")[axis];
    if (dice.Chance(45)) extra[axis] = dice.Between(0, std::max(stride[axis], dilation) - 1);
    // The pads must leave an output, and one that some input reaches.
    const int64_t uncovered = pad[axis] + pad[axis + 2] - (params.Ints("k")[axis] - 1) * dilation;
    x[2 + axis] = std::max(x[2 + axis], 1 + (uncovered + stride[axis] - 1) / stride[axis]);
  }
  params.Set("output_padding", extra);
  params.Set("x", x);
}

void AddConvTransposeFeatures(const Params& params, const Signature& signature,
                              Features& features) {
  const Shape& extra = params.Ints("output_padding");
  features.push_back({"output padding", extra[0] != extra[1] ? "unequal" : YesNo(extra[0] > 0)});
  AddConvolutionFeatures(params, signature, features);
}

void SimplerConvTranspose(const Params& params, std::vector<Params>& steps) {
  AddSimplerGroups(params, steps);
  if (!params.Word("pad").empty()) {
    steps.emplace_back(params).Set(
        "pad", ResolvedPads(FindCaseKind("conv_transpose2d").op->describe(params)));
  }
  // Makes one axis trivial, since its keys hold each other in place.
  for (size_t axis = 0; axis < 2; ++axis) {
    Params& step = steps.emplace_back(params);
    const auto put = [&](std::string_view key, size_t index, int64_t value) {
      if (!step.Word(key).empty()) return;
      Shape ints = step.Ints(key);
      ints[index] = value;
      step.Set(key, ints);
    };
    for (const char* key : {"k", "stride", "dilation"}) put(key, axis, 1);
    put("x", 2 + axis, 1);
    put("output_padding", axis, 0);
    put("pad", axis, 0);
    put("pad", axis + 2, 0);
  }
}

}  // namespace

OpGenerator ConvTranspose2dGenerator() {
  return WithReadings(WithWindow(
      WithWeights({"conv_transpose2d", LinearDataKeys(), DrawConvTranspose, DrawLinearData,
                   FillLinear, AddConvTransposeFeatures, SimplerConvTranspose, SpoilGroups})));
}

}  // namespace opcert
