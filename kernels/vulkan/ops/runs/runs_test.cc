// ncnn's hardest group norm cases, at ncnn's own tolerances. On a constant group those are
// tighter than any bound that follows from a summation depth.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "kernels/vulkan/planner.h"
#include "kernels/vulkan/runtime/device.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr float kEps = 1e-5F;

// The largest error, relative where the value is above 1. All groups have the given moments.
double WorstError(std::vector<float> x, int64_t channels, int64_t groups, double mean,
                  double variance) {
  const int64_t pixels = std::ssize(x) / channels;
  std::vector<float> y(x.size());
  Problem problem{.op = OpKind::kGroupNorm, .groups = groups, .eps = kEps};
  problem.x = problem.y = {.shape = {1, channels, pixels},
                           .strides = {channels * pixels, pixels, 1},
                           .data = x.data(),
                           .bytes = x.size() * sizeof(float)};
  problem.y.data = y.data();
  Instance instance(/*validate=*/false);
  Device device(instance, ChooseDevice(instance.Devices(), ""), Flavour::kPlain);
  device.Run(device.Prepare(MakePlan(problem, Flavour::kPlain)), /*poison=*/0xFF);
  double worst = 0;
  for (size_t i = 0; i < x.size(); ++i) {
    if (std::isnan(y[i])) return INFINITY;
    const double expected = (x[i] - mean) / std::sqrt(variance + kEps);
    worst = std::max(worst, std::abs(y[i] - expected) / std::max(1.0, std::abs(expected)));
  }
  return worst;
}

TEST(GroupNormTest, ALargeConstantNormalizesToZero) {
  EXPECT_LE(WorstError(std::vector(4 * 128 * 128, 100.1F), 4, 4, 100.1F, 0), 0.005);
  // No power of two, so the first pass's sum is inexact.
  EXPECT_LE(WorstError(std::vector(3 * 131 * 127, 100.1F), 3, 3, 100.1F, 0), 0.005);
}

TEST(GroupNormTest, OutliersDoNotHideSmallSquares) {
  constexpr int64_t kPixels = 1024 * 512;
  std::vector<float> x(4 * kPixels);
  double squares = 0;
  for (int64_t i = 0; i < std::ssize(x); ++i) {
    const float size = i < 2 * kPixels && i % kPixels < 4 ? 64 : 1.0F / 64;
    x[i] = i / kPixels % 2 ? -size : size;
    squares += size * size;
  }
  EXPECT_LE(WorstError(x, 4, 1, 0, squares / (4 * kPixels)), 0.0001);
}

TEST(GroupNormTest, ReachesEveryOneOf65536Groups) {
  EXPECT_LE(WorstError(std::vector(65536, 1.0F), 65536, 65536, 1, 0), 0.005);
}

}  // namespace
}  // namespace opcert::kernels::vulkan
