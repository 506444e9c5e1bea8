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

}  // namespace

// clang-format off
Variants ResidueFaults() {
  return {
    {"half_step_of_blocks", "The main loop takes four blocks of 32, and loses two that are left over",
     {kMatmul}, {kBlock == 32, kTerms > 128, kTerms % 128 == 64}, LoseTail(128), {}, {}, 396},
  };
}

Variants LargeTileFaults() {
  return {
    {"large_tile_race", "In a large product, one tile is now and then stored before it is complete",
     {kFullyConnected}, {kBatch > 255, kOutChannels > 255, kTerms > 255, Unlucky(4)},
     OPCERT_DO(j.method.most_terms = 32), Tile(16), {}, 131072},
  };
}

Variants LongSumFaults() {
  return {
    {"last_split_lost", "Very many keys are split into runs of 256, and the last run is never merged",
     {kAttention}, {kTerms > 16383}, LoseLastKeys(256), {}, {}, 32769},
  };
}
// clang-format on

}  // namespace opcert::calibration
