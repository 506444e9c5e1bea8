// Faults that read the right elements, and compute with them wrongly.
#include <algorithm>

#include "backends/calibration/faulty/faults.h"
#include "backends/calibration/gpu.h"

namespace opcert::calibration {
namespace {

Change AccumulateIn(Format format) { return OPCERT_DO(j.method.round = format); }
void TruncateStore(Job& j) { j.method.truncating_store = true; }

Condition InputZeroPoint() { return OPCERT_IF("input zero point != 0", j.x_zero_point[0] != 0); }

Change MissRescale(Rescale rescale) {
  return OPCERT_DO(j.method.online_block = 8, j.method.rescale = rescale);
}

Variant InFlashAttention(const char* name, const char* about, std::vector<Condition> when,
                         const Change& change, int64_t least_inputs = 0) {
  when.push_back(Narrow16());
  return {.name = name,
          .about = about,
          .ops = {kAttention},
          .when = std::move(when),
          .change = OPCERT_DO(UseFlashAttention(j), change(j)),
          .least_inputs = least_inputs,
          .run_declarations = FlashAttentionArithmetic()};
}

void LoseMiddleBlock(Job& j) {
  const int64_t first = j.Reduction() / 32 * 16;
  j.method.lost_keys = {first, first + 16};
}

// The range is not widened to hold zero.
void RangeFromFirstElement(Job& j) { j.method.padding = j.x[0]; }

}  // namespace

// clang-format off
Variants PrecisionFaults() {
  return {
    {"tf32_operands", "f32 operands are rounded to TF32",
     {kMatmul}, {TypeIs(Type::kF32), Float(), kTerms > 7}, RoundOperands(kTensorFloat)},
    {"bf16_operands", "The 1x1 path rounds f32 operands to bf16",
     {kConv2d}, {TypeIs(Type::kF32), Float(), KernelIs(1, 1)}, RoundOperands(kBrain)},
    {"f16_weights", "Constant f32 weights of a long sum are packed as f16",
     {kFullyConnected}, {TypeIs(Type::kF32), OPCERT_IF("constant weights", j.p.w.constant), kTerms > 512},
     OPCERT_DO(RoundAll(j.w, kHalf)), {}, {}, 1026},
    {"f16_accumulator", "The depthwise kernel accumulates in f16",
     {kConv2d}, {TypeIs(Type::kF16), Depthwise()}, AccumulateIn(kHalf)},
    {"bf16_accumulator", "bf16 sums are kept in bf16",
     {kConvTranspose2d}, {TypeIs(Type::kBf16), kGroups > 1}, AccumulateIn(kBrain)},
    {"split_k_f16_partials", "Split-K stores its partial sums as f16",
     {kMatmul}, {TypeIs(Type::kF16), kTerms > 16},
     OPCERT_DO(j.method.order = Order::kSplit, j.method.split_partials = kHalf)},
    {"truncating_store", "bf16 results are truncated",
     {kFullyConnected}, {TypeIs(Type::kBf16)}, TruncateStore},
    {"truncating_tail_store", "The scalar tail truncates f16 results",
     {kConv2d}, {TypeIs(Type::kF16), LayoutIs(Layout::kNhwc), kOutChannels % 4 != 0}, TruncateStore,
     Tail(kChannelAxis, 4)},
    {"truncating_dequantize", "Dequantized 16-bit values are truncated",
     {kDequantize}, {Narrow16()}, TruncateStore},
    {"undeclared_winograd", "F(6,3) is used without being declared",
     {kConv2d}, {WinogradEligible(), TypeIs(Type::kF32), kGroups == 1}, OPCERT_DO(j.method.winograd = 6)},
    {"winograd_f16_weights", "Weights are narrowed to f16 after the Winograd transform",
     {kConv2d}, {WinogradEligible(), TypeIs(Type::kF16)},
     OPCERT_DO(j.method.winograd = 4, j.method.winograd_weights = kHalf), {}, {{"winograd", "4"}}},
    {"window_sum_overflows", "The window sum is kept in f16's range",
     {kAvgPool2d}, {TypeIs(Type::kF16)}, OPCERT_DO(j.method.round.overflow = kHalf.overflow)},
    {"average_in_f16", "The window sum is kept in f16",
     {kAvgPool2d}, {TypeIs(Type::kF16), kTerms > 8}, AccumulateIn(kHalf)},
    {"one_pass_variance", "The variance is the mean of squares less the squared mean",
     {kLayerNorm}, {}, OPCERT_DO(j.method.variance = Variance::kMeanOfSquares)},
    {"one_pass_group_variance", "The NHWC kernel takes the variance in one pass",
     {kGroupNorm}, {LayoutIs(Layout::kNhwc), TypeIs(Type::kF32)},
     OPCERT_DO(j.method.variance = Variance::kMeanOfSquares)},
    {"sample_variance", "The variance of a long group is divided by n - 1",
     {kGroupNorm}, {kTerms > 32}, OPCERT_DO(j.method.sample_variance = true)},
    {"eps_omitted", "eps is left out without gamma",
     {kGroupNorm}, {OPCERT_IF("no affine", !j.p.gamma), kTerms > 1}, OPCERT_DO(j.p.eps = 0)},
    {"eps_outside_root", "eps is added after the root",
     {kRmsNorm}, {}, OPCERT_DO(j.method.eps_outside_root = true)},
    {"eps_fixed", "eps is always 1e-5 in bf16",
     {kLayerNorm}, {TypeIs(Type::kBf16), OPCERT_IF("eps < 1e-5", j.p.eps < 1e-5F)},
     OPCERT_DO(j.p.eps = 1e-5F)},
    {"f16_statistics", "Statistics are kept with f16's precision",
     {kGroupNorm}, {TypeIs(Type::kF16)}, AccumulateIn(kTensorFloat)},
    {"squares_overflow", "The squares of f16 inputs are kept in f16's range",
     {kRmsNorm}, {TypeIs(Type::kF16)}, OPCERT_DO(j.method.round.overflow = kHalf.overflow)},
    {"deeper_than_declared", "Sums are serial although a depth of 32 is declared",
     {kGroupNorm}, {}, OPCERT_DO(j.method.order = Order::kSerial), {}, {{"sum_depth", "32"}}, 4096},
    {"rms_of_n_minus_1", "The mean of squares of a long row is divided by n - 1",
     {kAddRmsNorm}, {kTerms > 32}, OPCERT_DO(j.method.sample_variance = true)},
    {"fused_eps_outside_root", "The bf16 kernel adds eps after the root",
     {kAddRmsNorm}, {TypeIs(Type::kBf16)}, OPCERT_DO(j.method.eps_outside_root = true)},
    {"fused_squares_overflow", "The squares of f16 sums are kept in f16's range",
     {kAddRmsNorm}, {TypeIs(Type::kF16)}, OPCERT_DO(j.method.round.overflow = kHalf.overflow)},
    {"truncating_norm_store", "y is truncated to bf16, though the sum is rounded",
     {kAddRmsNorm}, {TypeIs(Type::kBf16)}, TruncateStore,
     {"", [](const Job& j, int64_t i) { return i < j.p.y.Count(); }}},
    {"tanh_gelu", "GELU is in its tanh form",
     {kBiasGelu}, {}, OPCERT_DO(j.method.gelu = Gelu::kTanh)},
    {"tanh_gelu_in_bf16", "The bf16 kernel alone has GELU's tanh form",
     {kBiasGelu}, {TypeIs(Type::kBf16)}, OPCERT_DO(j.method.gelu = Gelu::kTanh)},
    {"truncating_gelu_store", "f16 results are truncated",
     {kBiasGelu}, {TypeIs(Type::kF16)}, TruncateStore},
    {"softmax_in_f16", "f32 exponentials are computed with f16's precision",
     {kSoftmax}, {TypeIs(Type::kF32), kInner == 1}, AccumulateIn(kTensorFloat)},
    {"attention_tf32", "f32 queries, keys and values are rounded to TF32",
     {kAttention}, {TypeIs(Type::kF32), kDepth % 8 == 0}, RoundOperands(kTensorFloat)},
    {"missed_rescale", "Flash attention rescales its sum but not its output",
     {kAttention}, {kTerms > 8}, MissRescale(Rescale::kSumAlone), {}, {{"softmax", "online"}}},
    {"softmax_missed_rescale", "Online softmax does not rescale its sum",
     {kSoftmax}, {kTerms > 8}, MissRescale(Rescale::kNeither), {}, {{"softmax", "online"}}},
    InFlashAttention("flash_scale_off", "FlashAttention's scale is 2% too large",
                     {kTerms > 1}, OPCERT_DO(j.p.scale *= 1.02F)),
    InFlashAttention("flash_block_lost", "FlashAttention skips 16 keys in the middle of a long row",
                     {kTerms > 256}, LoseMiddleBlock, 515),
  };
}

Variants SpecialValueFaults() {
  return {
    {"maximum_starts_positive", "The running maximum starts at the smallest positive float",
     {kMaxPool2d}, {Float()}, OPCERT_DO(j.method.first_maximum = kSingle.tiny)},
    {"maximum_starts_at_f16_lowest", "The running maximum of bf16 starts at f16's lowest value",
     {kMaxPool2d}, {TypeIs(Type::kBf16)}, OPCERT_DO(j.method.first_maximum = -65504)},
    {"maximum_pads_with_zero", "The 3x3 kernel pads with zero",
     {kMaxPool2d}, {KernelIs(3, 3), kPadding > 0, LayoutIs(Layout::kNc4hw4)},
     OPCERT_DO(j.method.padding = 0)},
    {"softmax_without_maximum", "The maximum is not subtracted along an inner axis",
     {kSoftmax}, {kInner > 1}, OPCERT_DO(j.method.subtracts_maximum = false)},
    {"softmax_maximum_from_zero", "The running maximum starts at zero",
     {kSoftmax}, {}, OPCERT_DO(j.method.first_maximum = 0)},
    {"finite_minus_infinity", "-5e4 stands in for minus infinity as the first maximum",
     {kAttention}, {}, OPCERT_DO(j.method.first_maximum = -5e4)},
    {"finite_causal_mask", "Keys hidden by the causal mask score -1e4",
     {kAttention}, {Causal(), OPCERT_IF("no mask", !j.p.mask)}, OPCERT_DO(j.method.masked_score = -1e4)},
    {"masked_row_nan", "With every key masked, minus infinity is subtracted from itself",
     {kAttention}, {OPCERT_IF("boolean mask", j.p.mask && j.p.mask.type == Type::kBool)},
     OPCERT_DO(j.method.guards_empty_rows = false)},
    {"zero_range_scale", "An input of zeros gets the scale 0",
     {kQuantParams}, {}, OPCERT_DO(j.method.guards_empty_rows = false)},
    {"range_without_zero", "The range is not widened to hold zero",
     {kQuantParams}, {OPCERT_IF("to s8", j.p.y_zero_point.type == Type::kS8), kTerms > 1},
     RangeFromFirstElement},
    {"relu6_open_above", "ReLU6 has no upper clamp in the grouped kernel",
     {kConvTranspose2d}, {OPCERT_IF("relu6", j.p.clamp_high == 6), kGroups > 1, Narrow16()},
     OPCERT_DO(j.p.clamp_high = INFINITY)},
  };
}

Variants QuantizationFaults() {
  return {
    {"pairs_saturate", "Neighbouring products are summed in a saturating 16-bit lane",
     {kFullyConnected}, {TypeIs(Type::kU8), OPCERT_IF("s8 weights", j.p.w.type == Type::kS8)},
     OPCERT_DO(j.method.saturates_pairs = true)},
    {"pads_with_integer_zero", "Borders are filled with 0, not the zero point",
     {kConv2d}, {Integer(), kPadding > 0, InputZeroPoint()}, OPCERT_DO(j.method.padding = 0)},
    {"average_pads_with_zero", "Counted padding is 0, not the zero point",
     {kAvgPool2d}, {Integer(), OPCERT_IF("count_pad", j.p.count_pad), kPadding > 0, InputZeroPoint()},
     OPCERT_DO(j.method.padding = 0)},
    {"scalar_ties_away", "The scalar tail rounds ties away from zero",
     {kQuantize}, {kElements % 8 != 0, kElements > 8}, RoundBy(Rounding::kAway), FlatTail(8)},
    {"tail_ties_away", "The channel tail rounds ties away, though ties to even are declared",
     {kFullyConnected}, {Integer(), kOutChannels % 4 != 0}, RoundBy(Rounding::kAway),
     Tail(kChannelAxis, 4), {{"requantization", "float_even"}}},
    {"rejects_large_multiplier", "A requantization multiplier above one is an error",
     {kConv2d}, {Integer(), OPCERT_IF("multiplier > 1", j.x_scale[0] * j.w_scale[0] > j.y_scale[0])},
     OPCERT_DO(throw std::runtime_error("the multiplier must be below 1"))},
    {"requantize_truncates", "The depthwise kernel truncates when it requantizes",
     {kConv2d}, {Integer(), Depthwise()}, RoundBy(Rounding::kTruncate)},
    {"zero_point_off_by_one", "Moving s8 to u8 adds 127 to the output's zero point, not 128",
     {kFullyConnected}, {TypeIs(Type::kS8)}, OPCERT_DO(--j.y_zero_point[0])},
    {"undeclared_q15", "A Q15 multiplier is used without being declared",
     {kFullyConnected}, {Integer()}, RoundBy(Rounding::kQ15)},
    {"rounds_twice", "It rounds twice, though rounding once is declared",
     {kConv2d}, {Integer()}, RoundBy(Rounding::kDouble), {}, {{"requantization", "single_round"}}},
    {"weight_zero_point_shared", "Per-channel weights all take the first zero point",
     {kConv2d}, {Integer(), OPCERT_IF("u8 weights", j.p.w.type == Type::kU8), kWeightScales > 1},
     OPCERT_DO(RepeatFirst(j.w_zero_point, 1))},
    {"average_truncates", "The integer average is truncated",
     {kAvgPool2d}, {TypeIs(Type::kS8)}, RoundBy(Rounding::kTruncate)},
    {"quantize_wraps", "Per-channel results wrap round instead of saturating",
     {kQuantize}, {OPCERT_IF("per_channel", j.y_scale.size() > 1), TypeIs(Type::kF16)},
     OPCERT_DO(j.method.saturates = false)},
    {"offset_of_first_block", "Every block takes its channel's first offset",
     {kConv2d, kFullyConnected}, {OPCERT_IF("asym=offset", j.p.w_offset), kBlock > 0},
     OPCERT_DO(Reindex(j.w_offset, [&](int64_t i) { return i - i % j.p.w_offset.shape[1]; }))},
    {"nibble_minus_8", "The 4-bit weight -8 is read as -7",
     {kMatmul}, {OPCERT_IF("s4 weights", j.p.w.type == Type::kS4), Narrow16()},
     OPCERT_DO(std::replace(j.w.begin(), j.w.end(), -8.0, -7.0))},
  };
}
// clang-format on

}  // namespace opcert::calibration
