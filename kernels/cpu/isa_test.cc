// What sweeps of random cases cannot show about the microkernels: every 16-bit value, every
// rounding boundary, and the accuracy that the declarations promise.
#include "kernels/cpu/isa.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>
#include <numeric>

namespace opcert::kernels::cpu {
namespace {

struct Format {
  int index;  // Into Isa::widen and Isa::narrow.
  int fraction_bits, bias;
  uint16_t infinity;

  // Past the largest finite value, this goes on as if there were another binade.
  double Magnitude(int bits) const {
    const int exponent = bits >> fraction_bits;
    const int fraction = bits & ((1 << fraction_bits) - 1);
    return std::ldexp(fraction + (exponent ? 1 << fraction_bits : 0),
                      std::max(exponent, 1) - bias - fraction_bits);
  }
};
constexpr Format kFormats[] = {{0, 10, 15, 0x7C00}, {1, 7, 127, 0x7F80}};

class IsaTest : public testing::TestWithParam<std::string> {
 protected:
  const Isa isa_ = LoadIsa(GetParam());
};

TEST_P(IsaTest, IsTheTargetThatWasAskedFor) { EXPECT_EQ(isa_.name, GetParam()); }

TEST_P(IsaTest, WidensEvery16BitValue) {
  std::vector<uint16_t> halves(65536);
  std::iota(halves.begin(), halves.end(), 0);
  std::vector<float> floats(halves.size());
  for (const Format& format : kFormats) {
    isa_.widen[format.index](halves.data(), std::ssize(halves), floats.data());
    for (const uint16_t half : halves) {
      const int bits = half & 0x7FFF;
      if (bits > format.infinity) {
        ASSERT_TRUE(std::isnan(floats[half])) << half;
        continue;
      }
      const double size = bits == format.infinity ? INFINITY : format.Magnitude(bits);
      ASSERT_EQ(floats[half], half == bits ? size : -size) << half;
    }
  }
}

TEST_P(IsaTest, NarrowsToNearestWithTiesToEvenAtEveryBoundary) {
  for (const Format& format : kFormats) {
    for (uint16_t below = 0; below < format.infinity; ++below) {
      const auto above = static_cast<uint16_t>(below + 1);
      const auto tie = static_cast<float>((format.Magnitude(below) + format.Magnitude(above)) / 2);
      const float floats[] = {std::nextafter(tie, 0.0F), -tie, std::nextafter(tie, INFINITY)};
      uint16_t halves[3];
      isa_.narrow[format.index](floats, 3, halves);
      ASSERT_EQ(halves[0], below);
      ASSERT_EQ(halves[1], (above & ~1) | 0x8000);
      ASSERT_EQ(halves[2], above);
    }
    const float specials[] = {INFINITY, std::bit_cast<float>(0x7F800001), std::bit_cast<float>(-1)};
    uint16_t halves[3];
    isa_.narrow[format.index](specials, 3, halves);
    EXPECT_EQ(halves[0], format.infinity);
    EXPECT_GT(halves[1] & 0x7FFF, format.infinity);
    EXPECT_GT(halves[2] & 0x7FFF, format.infinity);
  }
}

TEST_P(IsaTest, ExponentialIsWithinTwoUlpsDownToSubnormals) {
  constexpr int64_t kCount = 50000;
  std::vector<float> scores(kCount + 16);
  for (int64_t i = 0; i < kCount; ++i) scores[i] = -110.0F * static_cast<float>(i) / kCount;
  std::vector<float> weights = scores;
  RunningSoftmax running;
  isa_.softmax_step({.scores = weights.data(), .visible = kCount, .count = kCount, .scale = 1},
                    running);
  EXPECT_EQ(weights[0], 1);
  for (int64_t i = 0; i < kCount; ++i) {
    const double exact = std::exp(static_cast<double>(scores[i]));
    ASSERT_NEAR(weights[i], exact, 0x1p-22 * exact + 0x1p-149) << scores[i];
  }
}

TEST_P(IsaTest, GeluIsWithinAFewUlpsOfItsArgument) {
  constexpr int64_t kCount = 48001;
  constexpr int64_t kMiddle = kCount / 2;
  std::vector<float> x(kCount);
  for (int64_t i = 0; i < kCount; ++i) x[i] = static_cast<float>(i - kMiddle) / 2000;
  const std::vector<float> bias(kCount);
  std::vector<float> y(kCount);
  isa_.bias_gelu(x.data(), bias.data(), kCount, y.data());
  for (int64_t i = 0; i < kCount; ++i) {
    const double h = x[i];
    ASSERT_NEAR(y[i], h * std::erfc(-h / std::sqrt(2.0)) / 2, 0x1p-22 * std::abs(h)) << h;
  }
}

TEST_P(IsaTest, ErrorOfASumDoesNotGrowWithItsLength) {
  const std::vector<float> x(1 << 21, 100.1F);
  const double exact = x[0] * static_cast<double>(x.size());
  EXPECT_NEAR(isa_.sum_run(x.data(), std::ssize(x), 0).first, exact, 16 * 0x1p-24 * exact);
  const float pivots[16] = {};
  double first[16] = {};
  double second[16] = {};
  isa_.sum_columns(x.data(), std::ssize(x) / 2, 2, pivots, first, second);
  EXPECT_NEAR(first[0] + first[1], exact, 16 * 0x1p-24 * exact);
}

INSTANTIATE_TEST_SUITE_P(Targets, IsaTest, testing::ValuesIn(IsaNames()),
                         [](const auto& target) { return target.param; });

TEST(LoadIsa, RefusesAnUnknownTarget) { EXPECT_THROW(LoadIsa("mmx"), std::invalid_argument); }

}  // namespace
}  // namespace opcert::kernels::cpu
