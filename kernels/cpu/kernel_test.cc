// Promises that the tolerance rules leave unchecked.
#include "kernels/cpu/kernel.h"

#include <gmock/gmock.h>

#include <atomic>
#include <cmath>

#include "kernels/cpu/axis.h"

namespace opcert::kernels::cpu {
namespace {

using testing::Each;

Tensor Over(std::vector<float>& values, std::vector<int64_t> shape, bool constant = false) {
  return {.constant = constant, .shape = std::move(shape), .data = values.data()};
}

// Zero times NaN is NaN, so a clean output shows that the product was never formed.
TEST(SparseConvolution, SkipsZeroBlocks) {
  constexpr int64_t kPixels = 70;
  std::vector<float> x(2 * kPixels, NAN);
  std::fill_n(x.begin(), kPixels, 3);
  std::vector<float> w;
  for (int filter = 0; filter < 9; ++filter) w.insert(w.end(), {2, 0});
  Engine engine(IsaNames()[0], 1, false);
  for (const int64_t block : {1, 4, 8}) {
    std::vector<float> y(9 * kPixels);
    const Problem problem = {.x = Over(x, {1, 2, 1, kPixels}),
                             .w = Over(w, {9, 2, 1, 1}, true),
                             .y = Over(y, {1, 9, 1, kPixels}),
                             .sparse = block,
                             .clamp_high = INFINITY};
    engine.Create(problem)->Run(problem);
    EXPECT_THAT(y, Each(6));
  }
}

TEST(StagedAxis, DoesNotStoreAHugePad) {
  constexpr int64_t kHuge = 1'000'000'000;
  const StagedAxis staged({.input = 2, .output = 3, .taps = 2, .stride = kHuge, .pad = kHuge});
  EXPECT_EQ(staged.size, 6);
  ASSERT_EQ(staged.stretches.size(), 3U);
  EXPECT_EQ(staged.stretches[1].source, 0);
  EXPECT_EQ(staged.stretches[1].length, 2);
}

TEST(ThreadPool, RunsEveryTaskOnceAndEachPartOnce) {
  ThreadPool pool(4);
  for (int tasks = 1; tasks < 200; ++tasks) {
    std::vector<int> runs(tasks);
    std::atomic<int> parts = 0;
    pool.Split(tasks, INT32_MAX, [&](int64_t begin, int64_t end, int part) {
      parts += 1 << part;
      for (int64_t i = begin; i < end; ++i) ++runs[i];
    });
    ASSERT_THAT(runs, Each(1));
    ASSERT_EQ(parts, (1 << std::min(tasks, 4)) - 1);
  }
}

}  // namespace
}  // namespace opcert::kernels::cpu
