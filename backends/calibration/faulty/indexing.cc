// Faults that read or write the wrong elements.
#include <algorithm>

#include "backends/calibration/faulty/faults.h"

namespace opcert::calibration {
namespace {

// The total pad that SAME needs for a kernel of this span, before it is clamped.
int64_t SameTotal(const Job& j, size_t axis, int64_t span) {
  return (j.p.y.shape[2 + axis] - 1) * j.p.stride[axis] + span - j.p.x.shape[2 + axis];
}

int64_t CeilOutputs(const Job& j, size_t axis) {
  return (j.Slack(axis) + j.p.stride[axis] - 1) / j.p.stride[axis] + 1;
}

Condition CeilMode() { return OPCERT_IF("ceil", opcert_int(j.call, "ceil", 0)); }

void KeepWindowInPadding(Job& j) {
  j.reported_shape = {j.p.y.shape[0], j.p.y.shape[1], CeilOutputs(j, 0), CeilOutputs(j, 1)};
}

void PadForUndilatedKernel(Job& j) {
  const int64_t odd_first = std::string(opcert_word(j.call, "pad_mode")) == "same_lower";
  for (const size_t axis : {0, 1}) {
    j.p.pad[axis] = (std::max<int64_t>(0, SameTotal(j, axis, j.p.kernel[axis])) + odd_first) / 2;
  }
}

void SwapPadEnds(Job& j) { std::rotate(j.p.pad.begin(), j.p.pad.begin() + 2, j.p.pad.end()); }

// Reads the weights of each sample's channels as if they lay in memory order.
void FlattenInMemoryOrder(Job& j) {
  const int64_t length = j.Reduction();
  const int64_t channels = j.p.x.shape[1];
  Reindex(j.x, [=](int64_t i) {
    const int64_t k = i % length;
    return i - k + k % channels * (length / channels) + k / channels;
  });
}

void DriftPackedRows(Job& j) {
  const int64_t length = j.Reduction();
  Reindex(j.w, [&](int64_t i) { return i + i / length * (j.p.block - length % j.p.block); });
}

void RepeatFirstSample(Job& j) { RepeatFirst(j.x, j.p.x.Count(1)); }
void ShiftColumns(Job& j) { --j.p.pad[1]; }
void LoseLastChannel(Job& j) { LoseChannel(j, kGroupChannels.of(j) - 1); }

}  // namespace

// clang-format off
Variants GeometryFaults() {
  return {
    {"average_counts_overhang", "A ceil-mode window is divided by taps beyond the padding",
     {kAvgPool2d}, {CeilMode(), OPCERT_IF("count_pad", j.p.count_pad),
                    OPCERT_IF("overhang", j.Slack(0) % j.p.stride[0] || j.Slack(1) % j.p.stride[1])},
     OPCERT_DO(j.method.counts_overhang = true)},
    {"ceil_window_outside", "Ceil mode keeps a window that lies wholly outside the input",
     {kMaxPool2d}, {CeilMode(), kPadding == 0,
                    OPCERT_IF("stride > kernel", CeilOutputs(j, 0) > j.p.y.shape[2] ||
                                                 CeilOutputs(j, 1) > j.p.y.shape[3])},
     KeepWindowInPadding},
    {"same_ignores_dilation", "SAME pads are sized from the undilated kernel",
     {kConv2d}, {SamePadding(), kDilation > 1}, PadForUndilatedKernel},
    {"same_ends_swapped", "The odd pad of SAME goes to the wrong end",
     {kConvTranspose2d}, {SamePadding(), OPCERT_IF("odd pad", j.p.pad[0] != j.p.pad[2] ||
                                                              j.p.pad[1] != j.p.pad[3])},
     SwapPadEnds},
    {"same_pad_negative", "A negative SAME total is not clamped",
     {kConv2d}, {SamePadding(), OPCERT_IF("kernel < stride", SameTotal(j, 1, j.Span(1)) < -1)},
     OPCERT_DO(j.p.pad[1] = SameTotal(j, 1, j.Span(1)) / 2)},
    {"taps_misplaced", "Dilation is multiplied by the stride",
     {kConvTranspose2d}, {kColumnStride > 1, kColumnDilation > 1},
     OPCERT_DO(j.p.dilation[1] *= j.p.stride[1])},
    {"output_padding_unbiased", "The row that output_padding adds gets no bias",
     {kConvTranspose2d}, {OPCERT_IF("output_padding", opcert_int(j.call, "output_padding", 0)),
                          HasBias(), kBottomPad == 0}, LoseBias, Last(kRowAxis, "last.* row")},
    {"pads_transposed", "The top pad is used on the left too",
     {kConv2d}, {LayoutIs(Layout::kNhwc), kStride == 2,
                 OPCERT_IF("top pad != left pad", j.p.pad[0] != j.p.pad[1])},
     OPCERT_DO(j.p.pad[1] = j.p.pad[0])},
    {"right_border_wraps", "The right padding is read from the start of the next row",
     {kConv2d}, {KernelIs(3, 3), kRightPad > 0, LayoutIs(Layout::kNchw)},
     OPCERT_DO(j.method.rows_wrap = true), Last(kColumnAxis, "last.* column")},
    {"top_border_counted", "The first row of averages counts its padding",
     {kAvgPool2d}, {OPCERT_IF("top pad", j.p.pad[0] > 0), OPCERT_IF("no count_pad", !j.p.count_pad)},
     OPCERT_DO(j.p.count_pad = true), First(kRowAxis, "first.* row")},
    {"pool_ignores_dilation", "The integer kernel ignores column dilation",
     {kMaxPool2d}, {Integer(), LayoutIs(Layout::kNhwc), kColumnDilation > 1},
     OPCERT_DO(j.p.dilation[1] = 1)},
    {"wide_pad_clamped", "A left pad wider than the kernel is cut to fit it",
     {kConv2d}, {OPCERT_IF("left pad > span", j.p.pad[1] > j.Span(1)), kGroups == 1, Float()},
     OPCERT_DO(j.p.pad[1] = j.Span(1))},
    {"flattens_in_memory_order", "An NHWC image is flattened as it lies",
     {kFullyConnected}, {LayoutIs(Layout::kNhwc), kRank == 4, kBatch > 1}, FlattenInMemoryOrder},
    {"causal_anchor", "A top-left causal mask is anchored bottom-right",
     {kAttention}, {OPCERT_IF("top_left", j.p.causal == kernels::Causal::kTopLeft),
                    OPCERT_IF("queries != keys", kQueries.of(j) != j.Reduction())},
     OPCERT_DO(j.p.causal = kernels::Causal::kBottomRight)},
    {"causal_off_by_one", "With cached keys, a query sees one key too many",
     {kAttention}, {OPCERT_IF("bottom_right", j.p.causal == kernels::Causal::kBottomRight),
                    OPCERT_IF("keys > queries", j.Reduction() > kQueries.of(j)), kTerms > 16},
     OPCERT_DO(j.method.causal_shift = 1)},
    {"mask_off_by_one", "A boolean mask is read one key late",
     {kAttention}, {OPCERT_IF("boolean mask", j.p.mask && j.p.mask.type == Type::kBool),
                    kTerms % 4 != 0},
     OPCERT_DO(Reindex(j.mask, [](int64_t i) { return i + 1; }))},
    {"softmax_wrong_axis", "The last axis but one is taken for the last",
     {kSoftmax}, {kRank > 3, OPCERT_IF("axis = -2", j.p.axis == kRank.of(j) - 2)},
     OPCERT_DO(++j.p.axis)},
    {"gamma_last_axis", "Gamma is indexed by the last axis alone",
     {kLayerNorm, kRmsNorm}, {Affine(), kInner > 1},
     OPCERT_DO(RepeatFirst(j.gamma, j.p.x.shape.back()))},
  };
}

Variants FastPathFaults() {
  return {
    {"pointwise_ignores_stride", "The 1x1 shortcut does not check the stride",
     {kConv2d}, {KernelIs(1, 1), kStride > 1, LayoutIs(Layout::kNchw)},
     OPCERT_DO(j.p.stride = {1, 1})},
    {"pointwise_ignores_pad", "The 1x1 shortcut does not check the padding",
     {kConv2d}, {KernelIs(1, 1), kStride == 1, kLeftPad > 0, Integer()}, OPCERT_DO(j.p.pad[1] = 0)},
    {"depthwise_dilated_unstored", "The dilated depthwise kernel never stores its result",
     {kConv2d}, {Depthwise(), KernelIs(3, 3), kDilation == 2}, LeaveUnwritten},
    {"depthwise_enters_winograd", "A strided depthwise layer takes the stride-1 path",
     {kConv2d}, {Depthwise(), KernelIs(3, 3), kStride == 2, TypeIs(Type::kF32)},
     OPCERT_DO(j.p.stride = {1, 1})},
    {"depthwise_5x5_unclamped", "The 5x5 depthwise kernel skips the activation",
     {kConv2d}, {Depthwise(), KernelIs(5, 5), HasActivation(), LayoutIs(Layout::kNc4hw4)},
     SkipActivation},
    {"per_channel_ignored", "Per-channel weights all run with the first scale",
     {kFullyConnected}, {TypeIs(Type::kS8), kWeightScales > 1}, OPCERT_DO(RepeatFirst(j.w_scale, 1))},
    {"gemv_bias_after_relu", "The one-sample kernel adds the bias after the activation",
     {kFullyConnected}, {kBatch == 1, HasBias(), HasActivation(), Float()},
     OPCERT_DO(j.method.bias = BiasPlace::kAfterActivation)},
    {"returns_bias", "The f16 kernel ignores its input and returns the bias",
     {kConv2d}, {TypeIs(Type::kF16), HasBias()}, OPCERT_DO(Fill(j.x, 0))},
    {"global_pool_ignores_pad", "The global shortcut is taken although there is padding",
     {kAvgPool2d}, {OPCERT_IF("kernel = input", j.p.kernel[0] == j.p.x.shape[2] &&
                                                j.p.kernel[1] == j.p.x.shape[3]),
                    kPadding > 0, LayoutIs(Layout::kNhwc)},
     OPCERT_DO(j.p.pad = {}, j.p.stride = {})},
    {"square_transpose_ignored", "With both operands transposed and square weights, one flag is lost",
     {kMatmul}, {OPCERT_IF("transpose_x", j.p.transpose_x), OPCERT_IF("transpose_w", j.p.transpose_w),
                 OPCERT_IF("square w", j.Reduction() == kOutColumns.of(j) && j.Reduction() > 1)},
     OPCERT_DO(j.p.transpose_w = false)},
    {"decode_returns_zero", "The one-query kernel returns zeros for grouped heads",
     {kAttention}, {kQueries == 1, kHeadsPerKey > 1, Narrow16()}, OPCERT_DO(Fill(j.value, 0))},
    {"scale_from_value_size", "The scale is taken from the size of a value",
     {kAttention}, {OPCERT_IF("vdim != head size", kDepth.of(j) != kOutColumns.of(j))},
     OPCERT_DO(j.p.scale = 1 / std::sqrt(static_cast<float>(kOutColumns.of(j))))},
  };
}

Variants BatchAndGroupFaults() {
  return {
    {"residual_of_first_sample", "With three axes or more, every sample adds the first one's residual",
     {kAddRmsNorm}, {kRank > 2, kBatch > 1}, OPCERT_DO(RepeatFirst(j.residual, j.p.x.Count(1)))},
    {"later_images_zero", "The batch axis is left out, so later images are zero",
     {kConvTranspose2d}, {kBatch > 1}, OPCERT_DO(Fill(j.x, 0), LoseBias(j)),
     From(kBatchAxis, 1, "batch")},
    {"third_image_repeats", "Images go in pairs, and an odd last one reads the first",
     {kMaxPool2d}, {kBatch > 2, kBatch % 2 == 1, LayoutIs(Layout::kNc4hw4)}, RepeatFirstSample,
     Last(kBatchAxis, "batch")},
    {"pointwise_group_base", "The integer 1x1 route reads the first group's input for every group",
     {kConv2d}, {Integer(), KernelIs(1, 1), kGroups > 1},
     OPCERT_DO(RepeatFirst(j.x, j.p.x.Count(1) / j.p.groups))},
    {"narrow_group_loses_channel", "Groups narrower than the block lose an input channel",
     {kConv2d}, {kGroups > 1, kGroupChannels == 3, LayoutIs(Layout::kNc4hw4)}, LoseLastChannel},
    {"last_group_bias", "The last group takes the first group's bias",
     {kConv2d}, {kGroups > 2, kFilters > 1, HasBias()},
     OPCERT_DO(RepeatFirst(j.bias, kFilters.of(j))), LastGroup()},
    {"multiplier_order", "With a depth multiplier, filters are read multiplier-major",
     {kConv2d}, {Depthwise(), kFilters > 1, LayoutIs(Layout::kNhwc)},
     OPCERT_DO(Reindex(j.w, [&](int64_t i) {
       const int64_t row = i / j.Reduction();
       const int64_t filters = kFilters.of(j);
       return (row % filters * j.p.groups + row / filters) * j.Reduction() + i % j.Reduction();
     }))},
    {"last_group_gamma", "The last group of a later image takes the first group's gamma",
     {kGroupNorm}, {kGroups > 1, kBatch > 1, Affine()},
     OPCERT_DO(RepeatFirst(j.gamma, kGroupChannels.of(j))), LastGroup()},
    {"broadcast_batch_stuck", "Where x is broadcast, w's batch does not advance either",
     {kMatmul}, {OPCERT_IF("x is broadcast", j.p.x.Count(0, j.p.x.shape.size() - 2) < kMatrices.of(j)),
                 OPCERT_IF("rank > 3", j.p.y.shape.size() > 3)},
     OPCERT_DO(RepeatFirst(j.w, j.Reduction() * kOutColumns.of(j)))},
    {"heads_interleaved", "Query head h uses key head h % kv_heads",
     {kAttention}, {kKeyHeads > 1, kHeadsPerKey > 1}, OPCERT_DO(j.method.heads_interleaved = true)},
    {"mask_of_first_batch", "Every batch takes the first batch's key mask",
     {kAttention}, {OPCERT_IF("mask of keys", j.p.mask && j.p.mask.shape[2] == 1), kBatch > 1},
     OPCERT_DO(RepeatFirst(j.mask, j.p.mask.Count(1))), From(kBatchAxis, 1, "batch")},
    {"scales_of_later_batch", "The channel index is not reset between samples",
     {kDequantize}, {OPCERT_IF("per_channel", j.x_scale.size() > 1), kBatch > 1, kRank > 2},
     OPCERT_DO(Fill(j.x_scale, j.x_scale.back())), From(kBatchAxis, 1, "batch")},
  };
}

Variants TailFaults() {
  return {
    {"stale_residual_tail", "The tail of the sum still holds the residual alone",
     {kAddRmsNorm}, {kTerms > 8, kTerms % 8 != 0}, OPCERT_DO(Fill(j.x, 0)),
     {"last.* column|columns 8", [](const Job& j, int64_t i) {
        return i >= j.p.y.Count() && Tail(kColumnAxis, 8).contains(j, i);
      }}},
    {"gelu_tail_without_bias", "The scalar tail of the 16-bit kernel leaves the bias out",
     {kBiasGelu}, {Narrow16(), kOutColumns > 16, kOutColumns % 16 != 0}, OPCERT_DO(Fill(j.bias, 0)),
     Tail(kColumnAxis, 16, "last.* column|columns 16")},
    {"winograd_leftover_tile", "The loop for a leftover Winograd tile reads one column late",
     {kConv2d}, {WinogradEligible(), kOutColumns > 8, kOutColumns % 8 == 2}, ShiftColumns,
     Tail(kColumnAxis, 8, "last.* column|columns 8")},
    {"strided_column_tail", "A tail of seven columns on the 3x3 stride-2 path slips by one",
     {kConv2d}, {KernelIs(3, 3), kColumnStride == 2, kOutColumns % 8 == 7, LayoutIs(Layout::kNchw)},
     ShiftColumns, Last(kColumnAxis, "last.* column")},
    {"depthwise_channel_tail", "A tail of three depthwise channels gets no bias in bf16",
     {kConv2d}, {Depthwise(), TypeIs(Type::kBf16), kOutChannels % 8 == 3, kOutChannels > 8, HasBias()},
     LoseBias, Tail(kChannelAxis, 8, "last.* channel|channels 8")},
    {"pointwise_channel_15", "The 1x1 kernel loses the last of a tail of 15 input channels",
     {kConv2d}, {KernelIs(1, 1), kGroupChannels % 16 == 15, TypeIs(Type::kF16), kFilters > 1},
     LoseLastChannel},
    {"gemm_corner_tile", "The corner tile, partial both ways, skips the activation",
     {kFullyConnected}, {kBatch % 4 == 3, kOutChannels % 8 == 5, HasActivation(), Float()},
     SkipActivation, Last(kChannelAxis, "last.* channel")},
    {"integer_depth_tail", "The integer kernel loses one term past a block of 16",
     {kFullyConnected}, {TypeIs(Type::kU8), kTerms > 16, kTerms % 16 == 1}, LoseTail(16)},
    {"long_sum_drops_term", "A long sum of odd length loses its last term",
     {kFullyConnected}, {Float(), kTerms > 4096, kTerms % 2 == 1}, LoseTail(2), {}, {}, 8194},
    {"matmul_row_tail", "With transposed weights, leftover rows lose their odd term",
     {kMatmul}, {OPCERT_IF("transpose_w", j.p.transpose_w), kOutRows > 4, kOutRows % 4 == 1,
                 kTerms % 2 == 1}, LoseTail(2), Last(kRowAxis, "last.* row")},
    {"packed_rows_drift", "The packed row stride ignores the padding of the last block",
     {kMatmul, kFullyConnected},
     {FourBit(), OPCERT_IF("partial block", j.p.block && j.Reduction() % j.p.block), kOutColumns > 1},
     DriftPackedRows},
    {"transposed_channel_tail", "The 2x2 stride-2 kernel loses an odd last input channel",
     {kConvTranspose2d}, {KernelIs(2, 2), kStride == 2, kGroupChannels > 4, kGroupChannels % 2 == 1},
     LoseLastChannel},
    {"pool_second_pass", "The second pass over a window of more than 9 taps is lost",
     {kMaxPool2d}, {kTerms > 9, kTerms < 18, LayoutIs(Layout::kNhwc)},
     OPCERT_DO(j.method.most_terms = 9)},
    {"pool_channel_tail", "A tail of two channels reads one column late",
     {kAvgPool2d}, {LayoutIs(Layout::kNhwc), kChannels > 4, kChannels % 4 == 2, Narrow16()},
     ShiftColumns, Tail(kChannelAxis, 4, "last.* channel|channels 4")},
    {"group_lanes_overrun", "Lanes that round a group up to a power of two read the next group",
     {kGroupNorm}, {kGroups > 1, OPCERT_IF("channels in a group not a power of two",
                                           !std::has_single_bit<uint64_t>(kGroupChannels.of(j)))},
     OPCERT_DO(j.method.extra_terms = j.p.x.Count(2))},
    {"squares_lose_tail", "The sum of squares loses a tail of one",
     {kRmsNorm}, {kTerms > 32, kTerms % 16 == 1, TypeIs(Type::kBf16)}, LoseTail(16)},
    {"softmax_loses_tail", "The sum along an inner axis loses its tail",
     {kSoftmax}, {kInner > 1, kTerms > 8, kTerms % 8 == 3}, LoseTail(8)},
    {"head_size_tail", "A head size that is not a multiple of 8 loses its tail in f16",
     {kAttention}, {TypeIs(Type::kF16), kDepth > 8, kDepth % 8 == 4},
     OPCERT_DO(for (size_t i = 0; i < j.x.size(); ++i) j.x[i] *= i % kDepth.of(j) + 4 < 1UL * kDepth.of(j))},
    {"range_misses_tail", "The search for the range misses a tail of one",
     {kQuantParams}, {kTerms > 16, kTerms % 16 == 1}, LoseTail(16)},
  };
}

Variants UnwrittenFaults() {
  return {
    {"edge_tile_keeps_nan", "Edge tiles multiply the old output by zero, so a NaN there survives",
     {kMatmul}, {kOutColumns > 4, kOutColumns % 4 != 0,
                 OPCERT_IF("NaN in the output buffer", std::isnan(opcert_load(j.call->outputs[0], 0)))},
     LeaveUnwritten, Tail(kColumnAxis, 4, "last.* column|columns 4")},
    {"empty_sparse_row", "An output channel whose weights are all zero is not written",
     {kConv2d}, {kSparse > 0, KernelIs(1, 1)}, LeaveUnwritten,
     {"", [](const Job& j, int64_t i) {
        const auto row = j.w.begin() + j.Coordinate(i, kChannelAxis) * j.Reduction();
        return std::all_of(row, row + j.Reduction(), [](double w) { return w == 0; });
      }}},
    {"gaps_unwritten", "Columns that no tap reaches are not written when there is no bias",
     {kConvTranspose2d}, {OPCERT_IF("stride > kernel", j.p.stride[1] > j.Span(1)),
                          OPCERT_IF("no bias", !j.p.bias)}, LeaveUnwritten,
     {"", [](const Job& j, int64_t i) {
        return (j.Coordinate(i, kColumnAxis) + j.p.pad[1]) % j.p.stride[1] >= j.Span(1);
      }}},
    {"odd_last_row", "Rows go in pairs, and an odd last one is not written",
     {kMaxPool2d}, {KernelIs(2, 2), kOutRows > 1, kOutRows % 2 == 1, TypeIs(Type::kS8)},
     LeaveUnwritten, Last(kRowAxis, "last.* row")},
    {"conversion_tail", "A tail of 31 elements is not written",
     {kDequantize}, {kElements % 32 == 31, Narrow16()}, LeaveUnwritten, FlatTail(2)},
  };
}
// clang-format on

}  // namespace opcert::calibration
