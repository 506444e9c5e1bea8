// Faults that show only on NaN, infinities and subnormals, and break what is declared of those.
#include <algorithm>

#include "backends/calibration/faulty/faults.h"

namespace opcert::calibration {
namespace {

constexpr std::pair<const char*, const char*> kPropagates = {"nonfinite", "propagate"};
constexpr std::pair<const char*, const char*> kPreserves = {"subnormals", "preserve"};

void DropNan(Job& j) { j.method.maximum_drops_nan = true; }

Change ReadNanAs(double value) {
  return OPCERT_DO(std::replace_if(
      j.x.begin(), j.x.end(), [](double x) { return std::isnan(x); }, value));
}

Change ReadInfinityAs(double value) {
  return OPCERT_DO(std::replace(j.x.begin(), j.x.end(), double{INFINITY}, value));
}

void HideLastNan(Job& j) {
  for (int64_t i = j.Reduction() - 1; i < std::ssize(j.x); i += j.Reduction()) {
    if (std::isnan(j.x[i])) j.x[i] = -INFINITY;
  }
}

void FlushInputs(Job& j) {
  Format format = FormatOf(j.p.x.type);
  format.flushes = true;
  RoundAll(j.x, format);
}

// As a kernel does that zeroes the lanes beyond a row by multiplying.
void SpillIntoNextRow(Job& j) {
  const int64_t length = j.Reduction();
  for (int64_t start = std::ssize(j.x) - length; start > 0; start -= length) {
    j.x[start] += 0 * j.x[start - 1];
  }
}

}  // namespace

// clang-format off
Variants NonfiniteFaults() {
  return {
    {"maximum_drops_nan", "NaN is dropped although it is declared to propagate",
     {kMaxPool2d}, {Float()}, DropNan, {}, {kPropagates}},
    {"maximum_tail_drops_nan", "The scalar tail of the channels drops NaN",
     {kMaxPool2d}, {Float(), kOutChannels % 4 != 0, kOutChannels > 4}, DropNan,
     Tail(kChannelAxis, 4), {kPropagates}},
    {"window_tail_drops_nan", "A long window goes eight taps at a time, and its scalar tail drops NaN",
     {kMaxPool2d}, {Float(), kTerms > 8, kTerms % 8 != 0, kPadding == 0},
     OPCERT_DO(j.method.nan_block = 8), {}, {kPropagates}},
    {"maximum_keeps_nan", "NaN wins although it is declared to be ignored",
     {kMaxPool2d}, {Float()}, OPCERT_DO(), {}, {kPropagates, {"nan_in_max", "ignore"}}},
    {"relu_drops_nan", "A fused ReLU turns NaN into 0",
     {kConv2d}, {Float(), HasActivation()}, DropNan, {}, {kPropagates}},
    {"softmax_hides_nan", "A NaN score is taken for a masked one",
     {kSoftmax}, {}, ReadNanAs(-INFINITY), {}, {kPropagates}},
    {"softmax_tail_hides_nan", "The same in the last element of an odd row of 64 or more",
     {kSoftmax}, {kInner == 1, kTerms > 63, kTerms % 2 == 1}, HideLastNan, {}, {kPropagates}, 65},
    {"relu_tail_drops_nan", "The scalar tail of a fused ReLU turns NaN into 0",
     {kFullyConnected}, {Float(), HasActivation(), kOutChannels > 8, kOutChannels % 8 != 0}, DropNan,
     Tail(kChannelAxis, 8), {kPropagates}},
    {"statistics_skip_nan", "NaN is read as 0",
     {kLayerNorm}, {}, ReadNanAs(0), {}, {kPropagates}},
    {"nan_spills_over", "A neighbouring row's last element is masked by multiplying it by 0",
     {kRmsNorm}, {kLines > 1}, SpillIntoNextRow, {}, {kPropagates}},
    {"store_saturates", "An infinite f16 result is stored as 65504",
     {kMatmul}, {TypeIs(Type::kF16), Float()}, OPCERT_DO(j.method.finite_store = true), {},
     {kPropagates}},
    {"infinity_becomes_nan", "Widening f16 turns an infinity into NaN",
     {kAvgPool2d}, {TypeIs(Type::kF16)}, ReadInfinityAs(NAN), {}, {kPropagates}},
    {"quantize_infinity_wraps", "An infinity converts to the lowest integer, as it does on x86",
     {kQuantize}, {}, ReadInfinityAs(-INFINITY), {}, {kPropagates}},
  };
}

Variants SubnormalFaults() {
  return {
    {"maximum_flushes", "Subnormal inputs compare as zero",
     {kMaxPool2d}, {Float()}, FlushInputs, {}, {kPreserves}},
    {"bf16_inputs_flushed", "The bf16 dot product reads subnormals as zero",
     {kFullyConnected}, {TypeIs(Type::kBf16), Float()}, FlushInputs, {}, {kPreserves}},
    {"f16_inputs_flushed", "Widening f16 loses subnormals",
     {kRmsNorm}, {TypeIs(Type::kF16)}, FlushInputs, {}, {kPreserves}},
    {"sums_flushed", "Subnormal products and sums become zero",
     {kMatmul}, {TypeIs(Type::kF32), Float()}, OPCERT_DO(j.method.round.flushes = true), {},
     {kPreserves}},
    {"store_flushes", "Narrowing to 16 bits loses subnormals",
     {kAvgPool2d}, {Narrow16()}, OPCERT_DO(j.method.flushing_store = true), {}, {kPreserves}},
  };
}
// clang-format on

}  // namespace opcert::calibration
