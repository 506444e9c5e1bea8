// Odd but correct ways to compute. Each answers `unsupported` where it would not differ from the
// plain way, so that every check of one counts.
#include "backends/calibration/correct/variants.h"

#include <algorithm>
#include <iterator>

namespace opcert::calibration {
namespace {

Condition FloatInput() { return OPCERT_IF("float input", IsFloat(j.p.x.type)); }

Change SumBy(Order order, bool fma, int64_t lanes = 8) {
  return OPCERT_DO(j.method.order = order, j.method.fma = fma, j.method.lanes = lanes);
}

void FlushToZero(Job& job) {
  job.method.round.flushes = true;
  Format format = FormatOf(job.p.x.type);
  format.flushes = true;
  RoundAll(job.x, format);
  RoundAll(job.residual, format);
}

void QuantizeActivations(Job& job) {
  double largest = 0;
  for (const double value : job.x) largest = std::max(largest, std::abs(value));
  const double step = kSingle(largest / 127);
  if (!(step > 0 && std::isfinite(step))) return;
  for (double& value : job.x) value = kSingle(std::nearbyint(value / step) * step);
}

Variant Winograd(const char* name, const char* tile) {
  return {name,
          "Winograd convolution, declared",
          {kConv2d},
          {WinogradEligible()},
          OPCERT_DO(j.method.winograd = std::stoi(tile)),
          {},
          {{"winograd", tile}}};
}

Variant Scheme(const char* name, const char* about, Rounding rounding) {
  return {name,
          about,
          {kConv2d, kFullyConnected},
          {Integer()},
          RoundBy(rounding),
          {},
          {{"requantization", name}}};
}

}  // namespace

Variants CorrectVariants() {
  const std::vector biased = {kConv2d, kConvTranspose2d, kFullyConnected};
  const std::vector products = {kConv2d, kConvTranspose2d, kFullyConnected, kMatmul};
  const std::vector sums = {kConv2d,    kConvTranspose2d, kFullyConnected, kMatmul,
                            kAvgPool2d, kGroupNorm,       kLayerNorm,      kRmsNorm,
                            kSoftmax,   kAttention,       kAddRmsNorm};
  std::vector all = sums;
  all.insert(all.end(), {kMaxPool2d, kQuantize, kDequantize, kQuantParams, kBiasGelu});
  std::vector stores = sums;
  stores.insert(stores.end(), {kDequantize, kBiasGelu});
  // clang-format off
  Variants variants = {
    {"plain", "The implementation that every other variant changes", all, {}, OPCERT_DO()},
    {"undeclared", "Plain; as A+undeclared, A without its declarations", all, {}, OPCERT_DO()},
    {"serial", "Sums from first to last", sums, {FloatInput()}, SumBy(Order::kSerial, false)},
    {"serial_fma", "Sums from first to last, with FMA", sums, {FloatInput()},
     SumBy(Order::kSerial, true)},
    {"reversed", "Sums from last to first", sums, {FloatInput()}, SumBy(Order::kReversed, false)},
    {"reversed_fma", "Sums from last to first, with FMA", sums, {FloatInput()},
     SumBy(Order::kReversed, true)},
    {"pairwise", "Sums pairwise, and declares the depth", sums, {FloatInput()},
     SumBy(Order::kPairwise, false), {}, {{"sum_depth", "32"}}},
    {"pairwise_fma", "Sums pairwise, with FMA", sums, {FloatInput()},
     SumBy(Order::kPairwise, true)},
    {"lanes", "Sums in 4 lanes", sums, {FloatInput()}, SumBy(Order::kLanes, false, 4)},
    {"lanes_fma", "Sums in 16 lanes, with FMA", sums, {FloatInput()},
     SumBy(Order::kLanes, true, 16)},
    {"split_k", "Sums in four parts", sums, {FloatInput()}, SumBy(Order::kSplit, false)},
    {"split_k_fma", "Sums in four parts, with FMA", sums, {FloatInput()},
     SumBy(Order::kSplit, true)},
    {"bias_first", "Starts the sum from the bias", biased, {FloatInput(), HasBias()},
     OPCERT_DO(j.method.bias = BiasPlace::kFirst, j.method.order = Order::kSerial)},
    {"bias_after_rounding", "Narrows the sum, then adds the bias", biased, {Narrow16(), HasBias()},
     OPCERT_DO(j.method.bias = BiasPlace::kAfterRounding)},
    {"flush_to_zero", "Flushes subnormal inputs, sums and outputs", all, {FloatInput()},
     FlushToZero},
    {"keeps_specials", "Keeps subnormals, NaN and infinities, and says so", all, {FloatInput()},
     OPCERT_DO(), {}, {{"subnormals", "preserve"}, {"nonfinite", "propagate"}}},
    {"any_view", "Follows strides, and reads every input before it writes", all, {}, OPCERT_DO(), {},
     {{"accepts", "strides,far_strides,aliasing"}}},
    {"ignores_nan", "A maximum or a ReLU passes over NaN, declared",
     {kMaxPool2d, kConv2d, kConvTranspose2d, kFullyConnected}, {FloatInput()},
     OPCERT_DO(j.method.maximum_drops_nan = true), {},
     {{"nonfinite", "propagate"}, {"nan_in_max", "ignore"}}},
    {"f16_accumulator", "Accumulates in f16, declared", sums, {TypeIs(Type::kF16)},
     OPCERT_DO(j.method.round = kHalf, j.method.order = Order::kSerial), {},
     {{"accumulator", "f16"}}},
    {"truncating_accumulator", "Truncates every partial sum, declared", sums, {FloatInput()},
     OPCERT_DO(j.method.round.truncates = j.method.fma = true, j.method.order = Order::kSerial), {},
     {{"accumulator_rounding", "truncate"}}},
    {"truncating_store", "Truncates 16-bit outputs, declared", stores, {Narrow16()},
     OPCERT_DO(j.method.truncating_store = true), {}, {{"store_rounding", "truncate"}}},
    {"tf32_operands", "Rounds operands to TF32, declared",
     {kConv2d, kConvTranspose2d, kFullyConnected, kMatmul, kAttention},
     {TypeIs(Type::kF32), Float()}, RoundOperands(kTensorFloat), {}, {{"operands", "tf32"}}},
    Winograd("winograd_2", "2"),
    Winograd("winograd_4", "4"),
    Winograd("winograd_6", "6"),
    {"factored_zero_point", "Multiplies by stored weights, and corrects each block's sum", products,
     {WeightOnly()}, OPCERT_DO(j.method.factors_zero_point = true)},
    {"int8_activations", "Quantizes activations on the fly, declared", products, {WeightOnly()},
     QuantizeActivations, {}, {{"activations", "int8"}}},
    {"welford", "Takes mean and variance in one pass, by Welford's update",
     {kGroupNorm, kLayerNorm}, {}, OPCERT_DO(j.method.variance = Variance::kWelford)},
    {"folded", "Folds the statistics or the zero point into x * a + b",
     {kGroupNorm, kLayerNorm, kRmsNorm, kAddRmsNorm, kDequantize}, {},
     OPCERT_DO(j.method.folded = true)},
    {"reciprocal", "Divides by multiplying with a rounded reciprocal",
     {kAvgPool2d, kGroupNorm, kLayerNorm, kRmsNorm, kSoftmax, kAttention, kQuantize, kQuantParams,
      kAddRmsNorm, kBiasGelu}, {FloatInput()},
     OPCERT_DO(j.method.reciprocal = true, j.method.averaging = Averaging::kReciprocal)},
    {"unfused", "Stores each step of a fused op in the output's type", {kAddRmsNorm, kBiasGelu},
     {Narrow16()}, OPCERT_DO(j.method.unfused = true)},
    {"gelu_by_erfc", "Takes 1 + erf(x) as erfc(-x)", {kBiasGelu}, {},
     OPCERT_DO(j.method.gelu = Gelu::kErfc)},
    {"scaled_terms", "Scales each term of an average before the sum", {kAvgPool2d}, {FloatInput()},
     OPCERT_DO(j.method.averaging = Averaging::kScaleTerms)},
    {"online_softmax", "Rescales after every score, declared", {kSoftmax, kAttention}, {},
     OPCERT_DO(j.method.online_block = 1), {}, {{"softmax", "online"}}},
    {"flash", "Online softmax in blocks of 16, in base 2, with the scale in the queries",
     {kSoftmax, kAttention}, {},
     OPCERT_DO(j.method.online_block = 16, j.method.base_two = j.method.scales_queries = true), {},
     {{"softmax", "online"}}},
    Scheme("float_even", "Requantizes in f32, with ties to even", Rounding::kEven),
    Scheme("float_away", "Requantizes in f32, with ties away from zero", Rounding::kAway),
    Scheme("single_round", "Requantizes by a Q31 multiplier, rounding once", Rounding::kSingle),
    Scheme("double_round", "Requantizes by a Q31 multiplier, rounding twice", Rounding::kDouble),
    Scheme("q15", "Requantizes by a Q15 multiplier, declared", Rounding::kQ15),
    {"any_fixed_point", "Rounds twice, and names no scheme",
     {kConv2d, kFullyConnected, kAvgPool2d}, {Integer()}, RoundBy(Rounding::kDouble)},
    {"ties_away", "Sends ties away from zero, declared", {kQuantize, kQuantParams}, {},
     RoundBy(Rounding::kAway), {}, {{"quantize_ties", "away"}}},
  };
  // clang-format on
  std::ranges::move(EngineVariants(), std::back_inserter(variants));
  return variants;
}

}  // namespace opcert::calibration
