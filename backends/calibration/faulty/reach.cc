// Faults that only the sizes of real models meet. The first of each class is from a public report.
#include <algorithm>

#include "backends/calibration/faulty/faults.h"

namespace opcert::calibration {
namespace {

// One run in `period`, in no rhythm that a case could fall in with.
Condition Unlucky(uint64_t period) {
  return OPCERT_IF("one run in " + std::to_string(period), [&] {
    uint64_t bits = (j.runs_before + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 29) * 0xBF58476D1CE4E5B9;
    return (bits >> 32) % period == 0;
  }());
}

// The square of this side that is the second along both of the last two axes.
Region Tile(int64_t side) {
  return {"", [=](const Job& j, int64_t i) {
            return j.Coordinate(i, kRowAxis) / side == 1 &&
                   j.Coordinate(i, kColumnAxis) / side == 1;
          }};
}

Change LoseLastKeys(int64_t count) {
  return OPCERT_DO(j.method.lost_keys = {j.Reduction() - count, j.Reduction()});
}

Change LoseLastTerms(int64_t count) {
  return OPCERT_DO(j.method.most_terms = j.Reduction() - count);
}

void LoseFeaturesFrom64(Job& j) {
  for (int64_t i = 0; i < std::ssize(j.x); ++i) {
    if (i % kDepth.of(j) >= 64) j.x[i] = 0;
  }
}

}  // namespace

// clang-format off
Variants ResidueFaults() {
  return {
    {"half_step_of_blocks", "The main loop takes four blocks of 32, and loses two that are left over",
     {kMatmul}, {kBlock == 32, kTerms > 128, kTerms % 128 == 64}, LoseTail(128), {}, {}, 396},
    {"odd_group_of_128", "Groups of 128 are unpacked in pairs, and an odd last one is lost",
     {kFullyConnected}, {FourBit(), kBlock == 128, kTerms > 256, kTerms % 256 == 128}, LoseTail(256), {}, {}, 774},
    {"pointwise_blocks_left_over", "A quantized 1x1 kernel takes eight blocks of 32, and loses one that is left over",
     {kConv2d}, {KernelIs(1, 1), kBlock == 32, kTerms > 256, kTerms % 256 == 32}, LoseTail(256), {}, {}, 594},
    {"head_size_80", "The kernel for heads of 64 is picked for those of 80",
     {kAttention}, {TypeIs(Type::kF16), kDepth == 80, kTerms > 16}, LoseFeaturesFrom64, {}, {}, 1377},
    {"hidden_size_half_step", "A wide row goes 128 at a time, and a last 64 is left out of the statistic",
     {kRmsNorm}, {kTerms > 2048, kTerms % 128 == 64}, LoseTail(128), {}, {}, 2112},
  };
}

Variants LargeTileFaults() {
  return {
    {"large_tile_race", "In a large product, one tile is now and then stored before it is complete",
     {kFullyConnected}, {kBatch > 255, kOutChannels > 255, kTerms > 255, Unlucky(4)},
     OPCERT_DO(j.method.most_terms = 32), Tile(16), {}, 131072},
    {"rare_half_tile_race", "The same in a 16-bit product of middle size, and more seldom",
     {kMatmul}, {Narrow16(), kOutRows > 127, kOutColumns > 127, kTerms > 127, Unlucky(16)},
     OPCERT_DO(j.method.most_terms = 32), Tile(16), {}, 32768},
    {"wide_convolution_race", "With many channels and pixels, the last filter now and then reads a stale panel",
     {kConv2d}, {kGroupChannels > 127, kFilters > 127, kOutPixels > 127, Unlucky(4)},
     OPCERT_DO(LoseChannel(j, 100)), Last(kChannelAxis), {}, 32768},
    {"second_query_tile_sees_ahead", "From the second tile of 128 queries, the diagonal is one key late",
     {kAttention}, {Causal(), kQueries > 128, kTerms > 128, kDepth > 63},
     OPCERT_DO(j.method.causal_shift = 1), From(kRowAxis, 128), {}, 16770},
    {"many_rows_race", "With many long rows, a statistic is now and then read before it is complete",
     {kLayerNorm}, {kLines > 255, kTerms > 255, Unlucky(8)},
     OPCERT_DO(j.method.most_terms = 128), Tile(16), {}, 65536},
  };
}

Variants LongSumFaults() {
  return {
    {"last_split_lost", "Very many keys are split into runs of 256, and the last run is never merged",
     {kAttention}, {kTerms > 16383}, LoseLastKeys(256), {}, {}, 32769},
    {"middle_page_lost", "One page of 16 keys in the middle of a long cache is skipped",
     {kAttention}, {Narrow16(), kTerms > 2048, kDepth > 63},
     OPCERT_DO(j.method.lost_keys = {1024, 1040}), {}, {}, 133185},
    {"wide_row_loses_end", "The statistics of a very wide row leave out its last 32 elements",
     {kLayerNorm}, {Narrow16(), kTerms > 8191}, LoseLastTerms(32), {}, {}, 8192},
    {"vocabulary_loses_end", "The sum over a vocabulary leaves out its last 8 scores",
     {kSoftmax}, {kTerms > 30000}, LoseLastTerms(8), {}, {}, 30001},
    {"global_maximum_loses_end", "A global maximum over a large image leaves out its last 4 pixels",
     {kMaxPool2d}, {Float(), kTerms > 4096}, LoseLastTerms(4), {}, {}, 4097},
  };
}
// clang-format on

}  // namespace opcert::calibration
