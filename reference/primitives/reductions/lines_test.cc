#include <gmock/gmock.h>

#include <numbers>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::Pair;

class LinesTest : public testing::Test, public Workbench {};

TEST_F(LinesTest, AVarianceAdmitsWelfordButNotTheMeanOfSquares) {
  const std::vector<float> values = {1000.1F, 1000.7F, 999.4F, 1000.3F};
  const Interval allowed = Allowed(Variance(Given("x", {4}, {values.begin(), values.end()}), 0))[0];
  float count = 0;
  float mean = 0;
  float about_mean = 0;
  float about_zero = 0;
  for (const float value : values) {
    const float step = value - mean;
    mean += step / ++count;
    about_mean += step * (value - mean);
    about_zero += value * value;
  }
  EXPECT_TRUE(allowed.Contains(about_mean / 4));
  EXPECT_FALSE(allowed.Contains(about_zero / 4 - mean * mean));
}

TEST_F(LinesTest, TheVarianceOfAnInfinityNeedNotBeNan) {
  declared.propagates_nonfinite = true;
  EXPECT_TRUE(Allowed(Variance(Given("x", {2}, {1, kInfinity}), 0))[0].Contains(kInfinity));
  EXPECT_FALSE(Allowed(Variance(Given("y", {2}, {1, kNan}), 0))[0].Contains(kInfinity));
}

TEST_F(LinesTest, EqualElementsWithoutEpsNeedNotGiveNan) {
  declared.propagates_nonfinite = true;
  EXPECT_TRUE(Allowed(Standardize(Given("x", {3}, {0.1, 0.1, 0.1}), 0))[0].IsAnything());
}

TEST_F(LinesTest, ACorrectionNeedsEnoughElements) {
  EXPECT_THAT(Refusal([&] { Variance(Given("x", {1}, {1}), 0, 1); }),
              testing::HasSubstr("correction=1"));
}

TEST_F(LinesTest, ALogOfASumIsSharpAtAnySize) {
  const Value x = Given("x", {2, 2}, {1e30, 1e30, -200, -200});
  const std::vector<Interval> allowed = Allowed(LogSumExp(x));
  EXPECT_LT(allowed[0].high - allowed[0].low, 1e24);
  EXPECT_NEAR(allowed[1].low, std::numbers::ln2 - 200, 1e-4);
  EXPECT_DOUBLE_EQ(Values(LogSoftmax(x))[0], -std::numbers::ln2);
}

TEST_F(LinesTest, ALogSoftmaxDoesNotUnderflow) {
  const Interval allowed = Allowed(LogSoftmax(Given("x", {2}, {0, -500})))[1];
  EXPECT_NEAR(allowed.low, -500, 1e-3);
  EXPECT_NEAR(allowed.high, -500, 1e-3);
}

TEST_F(LinesTest, AProductIsExactIfItsSignificandsFitAndMayOverflowInAnyOrder) {
  const std::vector<Interval> allowed =
      Allowed(Prod(Given("x", {2, 3}, {3, -0.5, 7, 1e30, 1e-30, 1e30}), 1));
  EXPECT_THAT(std::pair(allowed[0].low, allowed[0].high), Pair(-10.5, -10.5));
  EXPECT_TRUE(allowed[1].IsAnything());
  EXPECT_THAT(Ends(Prod(Given("n", {2}, {4097, 4099}, ElementType::kS32), 0)),
              ElementsAre(Pair(16793603, 16793603)));
}

}  // namespace
}  // namespace opcert
