#include <gmock/gmock.h>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::Pair;

class ElementwiseTest : public testing::Test, public Workbench {};

TEST_F(ElementwiseTest, QuotientsAndRemaindersHaveTheirSigns) {
  const Value a = Given("a", {4}, {7, -7, 7, -7}, ElementType::kS32);
  const Value b = Given("b", {4}, {2, 2, -2, -2}, ElementType::kS32);
  EXPECT_THAT(Values(FloorDivide(a, b)), ElementsAre(3, -4, -4, 3));
  EXPECT_THAT(Values(Remainder(a, b)), ElementsAre(1, 1, -1, -1));
  EXPECT_THAT(Values(TruncDivide(a, b)), ElementsAre(3, -3, -3, 3));
  EXPECT_THAT(Values(Fmod(a, b)), ElementsAre(1, -1, 1, -1));
}

TEST_F(ElementwiseTest, WideIntegersAreExactAsFarAsTheOracleIs) {
  const Value a = Given("a", {2}, {0x1p50 + 1, 0x1p52}, ElementType::kS64);
  const Value three = Indices({1}, {3});
  EXPECT_EQ((a * three).type(), ElementType::kS64);
  EXPECT_EQ(Ends(a * three)[0], std::pair(0x3p50 + 3, 0x3p50 + 3));
  EXPECT_TRUE(Allowed(a * three)[1].IsAnything());
  EXPECT_THAT(Ends(Remainder(a, three)), ElementsAre(Pair(2, 2), Pair(1, 1)));
  EXPECT_THAT(Ends(Min(a, 0)), ElementsAre(Pair(0x1p50 + 1, 0x1p50 + 1)));
}

TEST_F(ElementwiseTest, AQuotientMayRoundToAWholeNumberButNotAwayFromOne) {
  const Value quotient = FloorDivide(Given("a", {2}, {1, 41}), Given("b", {2}, {0.1, 41}));
  EXPECT_THAT(Ends(quotient), ElementsAre(Pair(9, 10), Pair(1, 1)));
  declared.math = Math::kFast;
  EXPECT_EQ(Ends(quotient)[1], std::pair(0.0, 1.0));
}

TEST_F(ElementwiseTest, ADistributedProductMayNarrowEachOfItsTerms) {
  const std::vector<double> y = {RoundNearest(0.3, kF16), 101 * kF16.Ulp(0)};
  const double a = 0.5 + 0x1p-11;
  const double b = 0.5 - 0x1p-11;
  const Value product = Given("y", {2}, y) * (Given("a", {1}, {a}) - Given("b", {1}, {b}));
  declared.intermediates = kF16;
  for (const bool rewrites : {false, true}) {
    declared.rewrites = rewrites;
    for (size_t i = 0; i < y.size(); ++i) {
      const double distributed = RoundNearest(y[i] * a, kF16) - RoundNearest(y[i] * b, kF16);
      EXPECT_EQ(Allowed(product)[i].Contains(distributed), rewrites) << y[i];
    }
  }
}

TEST_F(ElementwiseTest, ARemainderByAProductNeedsADeclaration) {
  const Value rest = Remainder(Given("a", {1}, {1e9}), Given("b", {1}, {3.1415927}));
  const float by_product = 1e9F - 3.1415927F * std::floor(1e9F / 3.1415927F);
  EXPECT_FALSE(Allowed(rest)[0].Contains(by_product));
  declared.math = Math::kLibrary;
  EXPECT_TRUE(Allowed(rest)[0].Contains(by_product));
}

TEST_F(ElementwiseTest, AnInfiniteDivisorLeavesTheDividend) {
  const Value rest = Fmod(Given("a", {1}, {-3}), Given("b", {1}, {kInfinity}));
  EXPECT_TRUE(Allowed(rest)[0].IsAnything());
  declared.propagates_nonfinite = true;
  EXPECT_THAT(Ends(rest), ElementsAre(Pair(-3, -3)));
  declared.math = Math::kLibrary;
  EXPECT_TRUE(Allowed(rest)[0].IsAnything());
}

TEST_F(ElementwiseTest, AKernelThatComparesFlushedNumbersMayReturnThemUnflushed) {
  const Value subnormal = Given("a", {1}, {0x1p-127});
  const Value least = Minimum(subnormal, Given("b", {1}, {0}));
  const Value rest = Remainder(subnormal, Given("c", {1}, {-0x1.1p-126}));
  const Value rectified = Relu(Given("e", {1}, {-0x1p-127}));
  EXPECT_TRUE(Allowed(rectified)[0].Contains(-0x1p-127));
  EXPECT_TRUE(Allowed(least)[0].Contains(0x1p-127));
  EXPECT_TRUE(Allowed(rest)[0].Contains(0x1p-127));
  EXPECT_EQ(Ends(Minimum(subnormal, Given("d", {1}, {-1})))[0], std::pair(-1.0, -1.0));
  declared.keeps_subnormals = true;
  EXPECT_EQ(Ends(least)[0], std::pair(0.0, 0.0));
  EXPECT_EQ(Ends(rectified)[0], std::pair(0.0, 0.0));
  EXPECT_FALSE(Allowed(rest)[0].Contains(0x1p-127));
}

TEST_F(ElementwiseTest, APowerThroughTheLogarithmNeedsADeclaration) {
  const Value power = Pow(Given("a", {1}, {3}), Given("b", {1}, {77}));
  const double off = std::pow(3, 77) * (1 + 0x1p-17);
  EXPECT_FALSE(Allowed(power)[0].Contains(off));
  declared.math = Math::kLibrary;
  EXPECT_TRUE(Allowed(power)[0].Contains(off));
}

TEST_F(ElementwiseTest, SigmoidAndSoftplusStaySharpFarOut) {
  declared.math = Math::kLibrary;
  const Value x = Given("x", {2}, {1e6, -100});
  EXPECT_GT(Allowed(Sigmoid(x))[0].low, 1 - 1e-6);
  EXPECT_GT(Allowed(Softplus(x))[0].low, 1e6 - 2);
  declared.keeps_subnormals = true;
  EXPECT_TRUE(Allowed(Sigmoid(x))[1].Contains(0));
}

TEST_F(ElementwiseTest, OnlyALastStepOwesItsOverflow) {
  const Value x = Given("x", {1}, {100});
  EXPECT_TRUE(Allowed(Exp(x))[0].IsAnything());
  declared.propagates_nonfinite = true;
  EXPECT_THAT(Ends(Exp(x)), ElementsAre(Pair(kInfinity, kInfinity)));
  EXPECT_TRUE(Allowed(Log(Exp(x)))[0].IsAnything());
}

TEST_F(ElementwiseTest, OnlyACertainZeroMakesNanOfAnInfinity) {
  declared.propagates_nonfinite = true;
  const Value infinity = Given("infinity", {1, 1}, {kInfinity});
  const Value zero = Given("zero", {1, 1}, {0});
  const Value nearly_zero = 1 + Tanh(Given("x", {1, 1}, {-100}));
  const auto products = [&](const Value& factor) {
    return std::array{factor * infinity, MatMul(factor, infinity),
                      Prod(Concat({factor, infinity}, 1), 1)};
  };
  for (const Value& y : products(zero)) EXPECT_FALSE(Allowed(y)[0].IsAnything());
  for (const Value& y : products(nearly_zero)) EXPECT_TRUE(Allowed(y)[0].IsAnything());
  EXPECT_FALSE(Allowed(nearly_zero * Given("nan", {1, 1}, {kNan}))[0].IsAnything());
}

TEST_F(ElementwiseTest, EitherAdmitsBothFormulas) {
  const Value x = Given("x", {1}, {1e-3});
  const float cancelled = (1e-3F + 1000) - 1000;
  EXPECT_FALSE(Allowed(x * 1)[0].Contains(cancelled));
  EXPECT_TRUE(Allowed(Either(x * 1, x + 1000 - 1000))[0].Contains(cancelled));
  EXPECT_TRUE(Allowed(Either(x + 1000 - 1000, x * 1))[0].Contains(cancelled));
}

}  // namespace
}  // namespace opcert
