// Faults of memory, size, timing and state.
#include <csignal>

#include "backends/calibration/faulty/faults.h"

namespace opcert::calibration {
namespace {

volatile uint8_t& ByteOf(const kernels::Tensor& tensor, int64_t offset) {
  return tensor.As<volatile uint8_t>()[offset];
}

// Out of ASan's sight, as hand-written assembly is: the harness's own guards must see it.
[[gnu::no_sanitize_address]] void Read(const kernels::Tensor& tensor, int64_t offset) {
  [[maybe_unused]] const uint8_t byte = ByteOf(tensor, offset);
}

[[gnu::no_sanitize_address]] void Flip(const kernels::Tensor& tensor, int64_t offset) {
  ByteOf(tensor, offset) = ~ByteOf(tensor, offset);
}

int64_t End(const kernels::Tensor& tensor) { return static_cast<int64_t>(tensor.bytes); }

void OverrunScratch(Job& j) {
  const kernels::Tensor scratch{.data = j.call->host->scratch(j.call->host, 64)};
  Flip(scratch, 64);
}

void Trap(Job& /*job*/) { std::raise(SIGSEGV); }

Condition LaterRun() { return OPCERT_IF("a later run", j.earlier); }

Condition SameInputAgain() {
  return OPCERT_IF("the same input again", j.earlier && j.earlier->x == j.x);
}

}  // namespace

// clang-format off
Variants MemoryFaults() {
  return {
    {"channel_tail_over_read", "The channel tail loads a whole vector",
     {kMaxPool2d}, {LayoutIs(Layout::kNhwc), kChannels % 4 != 0}, OPCERT_DO(Read(j.p.x, End(j.p.x)))},
    {"border_under_read", "The left border loads the element before the input",
     {kConv2d}, {KernelIs(3, 3), kLeftPad == 1, kColumnStride == 2}, OPCERT_DO(Read(j.p.x, -1))},
    {"absent_bias_touched", "The packed kernel reads a bias that does not exist",
     {kConv2d}, {OPCERT_IF("no bias", !j.p.bias), LayoutIs(Layout::kNc4hw4), kGroups > 1}, Trap},
    {"odd_scales_over_read", "Scales are loaded two at a time",
     {kMatmul, kFullyConnected}, {FourBit(), kBlock > 0, kWeightScales % 2 == 1},
     OPCERT_DO(Read(j.p.w_scale, End(j.p.w_scale)))},
    {"assumes_alignment", "The vector kernel is picked without checking the pointer",
     {kLayerNorm}, {kTerms % 16 == 0,
                    OPCERT_IF("misaligned", reinterpret_cast<uintptr_t>(j.p.x.data) % 16)}, Trap},
    {"store_overruns", "An odd tail of 16-bit results is stored as a pair",
     {kFullyConnected}, {Narrow16(), kOutChannels % 8 == 7}, OPCERT_DO(Flip(j.p.y, End(j.p.y)))},
    {"input_overwritten", "The input is used as scratch along an inner axis",
     {kSoftmax}, {kInner > 4, TypeIs(Type::kF32)}, OPCERT_DO(Flip(j.p.x, 0))},
    {"scratch_too_small", "Scratch is sized without the output padding",
     {kConvTranspose2d}, {OPCERT_IF("output_padding", opcert_int(j.call, "output_padding", 1)),
                          LayoutIs(Layout::kNhwc)}, OverrunScratch},
  };
}

// Real limits lie beyond what a sweep can afford, so these are the same faults at 8 and 16 bits.
Variants SizeLimitFaults() {
  return {
    {"dispatch_axis_capped", "Output pixels go on one dispatch axis, which is capped at 65,535",
     {kConv2d}, {kOutPixels > 65535}, LeaveUnwritten,
     {"", [](const Job& j, int64_t i) { return i % kOutPixels.of(j) >= 65535; }}, {}, 65537},
    {"offset_in_16_bits", "The offset into the input is computed in 16 bits",
     {kAvgPool2d}, {kElements > 65536}, OPCERT_DO(RepeatFirst(j.x, 65536)), {}, {}, 65537},
    {"tap_count_in_8_bits", "Taps are counted in 8 bits",
     {kMaxPool2d}, {kTerms > 255, Integer()}, OPCERT_DO(j.method.most_terms = 255), {}, {}, 258},
    {"row_beyond_workgroup", "A row longer than a workgroup of 1,024 is cut short",
     {kSoftmax, kLayerNorm}, {kTerms > 1024}, OPCERT_DO(j.method.most_terms = 1024), {}, {}, 1025},
  };
}

// A real race would make calibration flaky, so these are lost on a fixed schedule.
Variants RaceFaults() {
  return {
    {"mean_overwritten", "On repeated runs, later lanes read a mean that is being overwritten",
     {kLayerNorm}, {kTerms > 32, SameInputAgain()}, LoseTail(32), From(kColumnAxis, 32)},
    {"atomics_reorder", "Partial sums meet in another order, though determinism is declared",
     {kMatmul}, {TypeIs(Type::kF32), kTerms > 8, SameInputAgain()},
     OPCERT_DO(j.method.order = Order::kReversed)},
    {"subgroup_too_narrow", "A subgroup of 64 is reduced as if it were 32 wide",
     {kAttention}, {kTerms > 32, kQueries < 3, kDepth < 32},
     OPCERT_DO(j.method.most_terms = 32), {}, {}, 67},
  };
}

Variants ReuseFaults() {
  return {
    {"table_not_rebuilt", "The pointer table is rebuilt only when the input size changes",
     {kConvTranspose2d}, {LaterRun(), OPCERT_IF("same input size", j.earlier->p.x.shape == j.p.x.shape),
                          OPCERT_IF("larger output", j.p.y.Count() > j.earlier->p.y.Count())},
     LeaveUnwritten, FlatTail(INT32_MAX)},
    {"runtime_weights_cached", "Weights given at run time are packed once",
     {kFullyConnected}, {LaterRun(), OPCERT_IF("runtime weights", !j.p.w.constant)},
     OPCERT_DO(if (j.w.size() == j.earlier->w.size()) j.w = j.earlier->w)},
    {"packed_weights_by_address", "Packed weights are found again by their address and shape",
     {kFullyConnected}, {OPCERT_IF("weights where the last ones were",
                                   j.previous && j.previous->p.w.data == j.p.w.data &&
                                       j.previous->p.w.shape == j.p.w.shape &&
                                       j.previous->p.w.type == j.p.w.type)},
     OPCERT_DO(j.w = j.previous->w)},
    {"gain_by_address", "A widened gamma is found again by its address and size",
     {kRmsNorm}, {Narrow16(), Affine(),
                  OPCERT_IF("gamma where the last one was",
                            j.previous && j.previous->p.gamma.data == j.p.gamma.data &&
                                j.previous->gamma.size() == j.gamma.size())},
     OPCERT_DO(j.gamma = j.previous->gamma)},
    {"same_pads_cached", "SAME pads are not worked out again after a reshape",
     {kMaxPool2d}, {LaterRun(), SamePadding(), kStride > 1}, OPCERT_DO(j.p.pad = j.earlier->p.pad)},
    {"batch_not_grown", "After a reshape to a larger batch, the new images are not computed",
     {kGroupNorm}, {LaterRun(), OPCERT_IF("larger batch", kBatch.of(j) > kBatch.of(*j.earlier))},
     LeaveUnwritten, Last(kBatchAxis, "batch")},
    {"key_cache_stale", "Keys are cached while their number stays the same",
     {kAttention}, {LaterRun(), OPCERT_IF("as many keys", j.key.size() == j.earlier->key.size())},
     OPCERT_DO(j.key = j.earlier->key)},
  };
}
// clang-format on

}  // namespace opcert::calibration
