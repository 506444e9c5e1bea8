#include "generators/ops/gradients/backward_generators.h"

#include "generators/data/patterns.h"
#include "generators/ops/attention/attention_sizes.h"
#include "generators/ops/common_draws.h"
#include "generators/ops/linear/convolution_generator.h"
#include "generators/ops/linear/linear_generator.h"
#include "generators/ops/pooling/pooling_generator.h"
#include "generators/ops/window_generator.h"

namespace opcert {
namespace {

void AddSimpler(OpGenerator& generator, void (*more)(const Params&, std::vector<Params>&)) {
  generator.simpler = [earlier = generator.simpler, more](const Params& params,
                                                          std::vector<Params>& steps) {
    more(params, steps);
    earlier(params, steps);
  };
}

void AddFill(OpGenerator& generator, std::function<void(const Params&, Inputs&)> more) {
  generator.fill = [earlier = generator.fill, more = std::move(more)](
                       const Params& params, const Signature& signature, Inputs& inputs) {
    earlier(params, signature, inputs);
    more(params, inputs);
  };
}

// It does not share the size or the offset of the activations. It has only the patterns whose point
// is the sum of all terms.
void FillOrdinary(const Params& params, double scale, Tensor& tensor) {
  const std::string_view pattern = params.Word("data");
  Random random = StreamOf(params, tensor.name);
  const bool shared = pattern == "ints" || pattern == "positive" || pattern == "zero_rows";
  FillFloats(shared ? pattern : "uniform", scale, random, tensor);
}

// The pattern shapes the values. Scores spread by about 2, since a softmax with one winner has no
// gradient, or by three times that if broad. With an offset, they all lie far below zero.
void FillScores(const Params& params, Inputs& inputs) {
  const std::string_view pattern = params.Word("data");
  Tensor& x = *inputs.Find("x");
  Tensor& key = *inputs.Find("key");
  const double scale = params.Real("scale");
  const double spread = pattern == "broad" ? 18 : pattern == "constant" ? 0.5 : 6;
  Random random = StreamOf(params, "scores");
  const std::string_view signs = pattern == "positive" ? pattern : "uniform";
  FillFloats(signs, spread / (scale * std::sqrt(static_cast<double>(x.shape[3]))), random, x);
  FillFloats(signs, 1, random, key);
  if (pattern != "offset") return;
  FillOrdinary(params, 1, *inputs.Find("value"));
  if (x.shape[3] < 4) return;
  for (const auto& [tensor, first] : {std::pair(&x, 25 / scale), std::pair(&key, -4.0)}) {
    EditRows(*tensor, LastAxis(*tensor), [first = first](double value, int64_t /*row*/, int64_t d) {
      return d == 0 ? first : value;
    });
  }
}

void DrawConv2d(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  const int64_t taps = DrawWindow(dice, budget, true, params);
  const Shape sizes = DrawConvolutionSizes(dice, VolumePer(2, budget.Per(2 * taps)), params);
  params.Set("x", Shape{sizes[0], sizes[1], InputSizeFor(dice, params, 0, sizes[2]),
                        InputSizeFor(dice, params, 1, sizes[3])});
}

void DrawPooling(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  DrawPoolingWindows(dice, VolumePer(8, budget.Per(4)), params);
}

// One group, one for each channel, or any number between.
void DrawGroups(Dice& dice, Params& params) {
  const int64_t channels = params.Ints("x")[1];
  int64_t groups = dice.Weighted<int64_t>({{1, 1}, {1, channels}, {4, dice.Between(1, channels)}});
  while (channels % groups != 0) --groups;
  params.SetInt("groups", groups);
}

void DrawAttention(Dice& dice, Budget budget, Params& params) {
  params.SetWord("type", DrawFloatType(dice));
  AttentionSizes sizes = DrawAttentionSizes(dice, VolumePer(8, budget.Per(8)));
  if (budget.reach == Reach::kDeep) {
    // Every key has a gradient, so a long context leaves room only for a narrow head.
    sizes.depth = std::min(sizes.depth, std::max<int64_t>(4, budget.volume / sizes.keys));
    sizes.width = 0;
  }
  params.Set("x", Shape{sizes.batch, sizes.kv_heads * sizes.sharing, sizes.queries, sizes.depth});
  params.SetInt("keys", sizes.keys);
  params.SetInt("kv_heads", sizes.kv_heads);
  params.SetInt("vdim", sizes.width > 0 ? sizes.width : sizes.depth);
  const double usual = 1 / std::sqrt(static_cast<double>(sizes.depth));
  params.Set("scale", dice.Chance(25) ? dice.Pick({1.0, 0.5, 0.125, 0.3, 2.0, 0.015625})
                                      : std::round(usual * 1e4) / 1e4);
  params.SetWord("causal", dice.PickWord("causal", {"none", "top_left", "bottom_right"}));
  if (dice.Admits("mask")) params.SetInt("mask", dice.Chance(25));
}

}  // namespace

void RefineBackward(OpGenerator& generator) {
  AddFill(generator, [](const Params& params, Inputs& inputs) {
    FillOrdinary(params, 1, *inputs.Find("dy"));
  });
}

// Spread evenly over a long axis, every probability would underflow in f16. So a few stand out.
void RefineSoftmaxBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.fill = [earlier = generator.fill](const Params& params, const Signature& signature,
                                              Inputs& inputs) {
    earlier(params, signature, inputs);
    const int64_t length = signature.reduction;
    if (length <= 4096) return;
    Edit(*inputs.Find("x"), [length, peaks = StreamOf(params, "peaks")](double value, int64_t i) {
      return peaks.After(i).Between(0, length / 16) == 0 ? value + 12 : value;
    });
  };
}

// Training in f16 scales the loss up, or its gradients would underflow.
void RefineLossBackward(OpGenerator& generator) {
  AddFill(generator, [](const Params& params, Inputs& inputs) {
    Random random = StreamOf(params, "dy");
    FillWith(*inputs.Find("dy"), random,
             [](Random& from) { return from.WithSign(from.Real(256, 1024)); });
  });
}

void RefineConv2dBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.draw = DrawConv2d;
  AddFill(generator,
          [](const Params& params, Inputs& inputs) { FillOrdinary(params, 1, *inputs.Find("w")); });
  AddSimpler(generator, AddSimplerWindows);
  AddSimpler(generator, AddSimplerGroups);
}

void RefinePoolingBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.draw = DrawPooling;
  AddSimpler(generator, AddSimplerWindows);
}

// A row of one or two elements normalizes to the same whatever it holds, so few are drawn.
void RefineNormBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.draw = [earlier = generator.draw](Dice& dice, Budget budget, Params& params) {
    earlier(dice, budget, params);
    Shape x = params.Ints("x");
    if (x.back() > 2 || dice.Chance(10)) return;
    const auto longest = std::ranges::max_element(x);
    std::swap(*longest, x.back());
    if (x.back() <= 2) x.back() = dice.Between(3, 9);
    params.Set("x", x);
  };
}

void RefineGroupNormBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.draw = [earlier = generator.draw](Dice& dice, Budget budget, Params& params) {
    // Every element passes through a dozen primitives.
    earlier(dice, VolumePer(8, budget.Per(4)), params);
    DrawGroups(dice, params);
  };
  AddSimpler(generator, AddSimplerGroups);
}

void RefineAttentionBackward(OpGenerator& generator) {
  RefineBackward(generator);
  generator.draw = DrawAttention;
  AddFill(generator, FillScores);
}

}  // namespace opcert
