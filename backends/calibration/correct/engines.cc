#include <algorithm>

#include "backends/calibration/correct/variants.h"
#include "backends/calibration/gpu.h"

namespace opcert::calibration {
namespace {

constexpr int64_t kLargestFourierSide = 32;

Variant Declaring(const char* name, const char* about, std::vector<OpKind> ops,
                  std::vector<Condition> when, Change change, Declared declared) {
  return {.name = name,
          .about = about,
          .ops = std::move(ops),
          .when = std::move(when),
          .change = std::move(change),
          .run_declarations = std::move(declared)};
}

Condition FourierEligible() {
  return OPCERT_IF("a small float image with stride and dilation 1",
                   !j.p.w_scale && kStride.of(j) == 1 && kDilation.of(j) == 1 &&
                       j.p.w.Count(2) > 1 && j.Slack(0) + j.Span(0) <= kLargestFourierSide &&
                       j.Slack(1) + j.Span(1) <= kLargestFourierSide);
}

void NarrowSplitSums(Job& job) {
  job.method.order = Order::kSplit;
  job.method.split_partials = FormatOf(job.p.y.type);
  job.method.partial_sums = ToOwnType(job);
}

// As a framework does that runs each step as a kernel of its own.
void NarrowEverything(Job& job) {
  Method& method = job.method;
  method.between = method.scores = method.exponentials = method.weights = method.normalized =
      method.statistics = ToOwnType(job);
  method.sums_narrowed_exponentials = true;
  method.bias = BiasPlace::kAfterRounding;
}

void TruncateToTensorFloat(Job& job) {
  RoundOperands(kTruncatedTensorFloat)(job);
  job.method.exponentials = {kTruncatedTensorFloat};
}

Change OnCore(TensorCore core) { return OPCERT_DO(UseTensorCore(j, core)); }

Change QuantizeInBlocks(int64_t block, Format scale) {
  return OPCERT_DO(j.method.activation_block = block, j.method.activation_scale = scale);
}

}  // namespace

Variants EngineVariants() {
  const std::vector products = {kConv2d, kConvTranspose2d, kFullyConnected, kMatmul};
  const std::vector matrices = {kFullyConnected, kMatmul};
  const std::vector norms = {kGroupNorm, kLayerNorm, kRmsNorm};
  const std::vector dividing = {kAvgPool2d, kGroupNorm, kLayerNorm, kRmsNorm, kSoftmax, kAttention};
  std::vector multiplying = products;
  multiplying.push_back(kAttention);
  std::vector sums = products;
  sums.insert(sums.end(), dividing.begin(), dividing.end());
  const Declared probabilities = {{"intermediates.probabilities", kOwnType}};
  const Declared statistics = {{"intermediates.statistics", kOwnType}};
  const Declared partial_sums = {{"intermediates.partial_sums", kOwnType}};
  const Declared truncating = {{"accumulator_rounding", "truncate"}};
  // clang-format off
  return {
    Declaring("narrowed_normalized", "Narrows the normalized value before gamma, and again before beta",
              norms, {Narrow16(), Affine()}, NarrowNormalized,
              {{"intermediates.normalized", kOwnType}}),
    Declaring("narrowed_statistics", "Keeps the mean and the reciprocal deviation in 16 bits",
              norms, {Narrow16()}, NarrowStatistics, statistics),
    Declaring("narrowed_variance", "Keeps the mean and the variance in 16 bits",
              norms, {Narrow16()}, OPCERT_DO(j.method.statistics = ToOwnType(j)), statistics),
    Declaring("narrowed_exponentials", "Narrows the exponentials, and sums them as they were",
              {kSoftmax, kAttention}, {Narrow16()}, OPCERT_DO(j.method.exponentials = ToOwnType(j)),
              probabilities),
    Declaring("narrowed_weights", "Normalizes the weights, then narrows them for the product with V",
              {kAttention}, {Narrow16()}, OPCERT_DO(j.method.weights = ToOwnType(j)), probabilities),
    Declaring("narrowed_scores", "Narrows the scores before and after the scale and the mask",
              {kAttention}, {Narrow16()}, OPCERT_DO(j.method.scores = ToOwnType(j)),
              {{"intermediates.scores", kOwnType}}),
    Declaring("narrowed_taps", "Narrows each tap's sum over the channels, and adds those in 16 bits",
              {kConvTranspose2d}, {Narrow16()},
              OPCERT_DO(j.method.partial_sums = ToOwnType(j), j.method.sums_by_tap = true), partial_sums),
    Declaring("narrowed_split_k", "Narrows up to four parts of a sum, and adds those in 16 bits",
              matrices, {Narrow16(), Float()}, NarrowSplitSums, partial_sums),
    Declaring("narrowed_everything", "Narrows every value between two steps",
              sums, {Narrow16()}, NarrowEverything, {{"intermediates", kOwnType}}),
    Declaring("fft", "Convolves through a Fourier transform in f32",
              {kConv2d}, {FourierEligible()}, OPCERT_DO(j.method.fourier = true), {{"transform", "fft"}}),
    Declaring("tf32_truncated", "Truncates operands to TF32, as Triton does",
              multiplying, {TypeIs(Type::kF32), Float()}, TruncateToTensorFloat,
              {{"operands", "tf32"}, {"operand_rounding", "truncate"}}),
    Declaring("v100", "Multiplies f16 on a V100's tensor cores",
              products, {TypeIs(Type::kF16), Float()}, OnCore(kV100), truncating),
    Declaring("a100", "Multiplies 16-bit floats on an A100's tensor cores",
              products, {Narrow16(), Float()}, OnCore(kA100), truncating),
    Declaring("h100", "Multiplies 16-bit floats on an H100's tensor cores",
              products, {Narrow16(), Float()}, OnCore(kH100), truncating),
    Declaring("h100_tf32", "Multiplies f32 on an H100's tensor cores, as TF32",
              multiplying, {TypeIs(Type::kF32), Float()}, OnCore(kH100),
              {truncating[0], {"operands", "tf32"}, {"operand_rounding", "truncate"}}),
    Declaring("fast_math", "Takes exp, 1/x and the reciprocal root from approximate instructions",
              dividing, {OPCERT_IF("float input", IsFloat(j.p.x.type))},
              OPCERT_DO(j.method.fast_math = j.method.reciprocal = true,
                        j.method.averaging = Averaging::kReciprocal),
              {{"math", "fast"}}),
    Declaring("flash_attention", "FlashAttention with split keys, on an H100's tensor cores",
              {kAttention}, {Narrow16()}, UseFlashAttention, FlashAttentionArithmetic()),
    Declaring("flash_attention_fma", "The same on FMA units, with precise math",
              {kAttention}, {Narrow16()},
              OPCERT_DO(j.method.flash_tile = 16, j.method.exponentials = ToOwnType(j), j.method.fma = true),
              {{"softmax", "online"}, probabilities[0]}),
    Declaring("q8_0_activations", "Quantizes activations by 32, with f16 scales, as ggml does",
              matrices, {WeightOnly()}, QuantizeInBlocks(32, kHalf),
              {{"activations", "int8"}, {"activation_block", "32"}, {"activation_scale", "f16"}}),
    Declaring("q8_k_activations", "Quantizes activations by 256, with f32 scales, as ggml does",
              matrices, {WeightOnly()}, QuantizeInBlocks(256, kSingle),
              {{"activations", "int8"}, {"activation_block", "256"}}),
    Declaring("nan_rows", "Gives NaN for a query that sees no key",
              {kAttention}, {}, OPCERT_DO(j.method.empty_row = NAN), {{"empty_rows", "nan"}}),
    Declaring("symmetric_weights", "Has no int8 weight of -128, as TFLite has none",
              {kConv2d, kFullyConnected, kMatmul}, {OPCERT_IF("s8 weights", j.p.w.type == Type::kS8)},
              OPCERT_DO(std::replace(j.w.begin(), j.w.end(), -128.0, -127.0)), {{"range.w", "-127,127"}}),
  };
  // clang-format on
}

}  // namespace opcert::calibration
