#include "reference/primitives/quantization/scaling.h"

#include <gtest/gtest.h>

#include "reference/judge/decisions.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

constexpr Codes kFp4 = {ElementType::kE2m1};

// One block in MX, and what its elements may be given the kernel's scale.
class Block {
 public:
  Block(const std::vector<double>& values, ScaleRule rule)
      : inputs_{{{{.name = "x", .shape = {std::ssize(values)}}, values}}} {
    const Value x = Input("x", ElementType::kF32, {std::ssize(values)});
    const Value scale = AsReturned(ScaleFor(Max(Abs(x), 0), kFp4, {rule, ElementType::kE8m0}));
    outputs_ = {QuantizeSymmetric(x, scale, kFp4), scale};
  }

  std::pair<double, double> Scales() const { return Ends(outputs_, 1, 0); }
  std::pair<double, double> Element(size_t index) const { return Ends(outputs_, 0, index); }
  std::pair<double, double> ElementGiven(double scale, size_t index) const {
    const std::vector<std::vector<double>> actual = {{}, {scale}};
    const Outputs followed = FollowDecisions(Expectation(outputs_, inputs_), {}, actual).outputs;
    EXPECT_FALSE(ReturnsChoices(followed));
    EXPECT_EQ(Ends(followed, 1, 0), Scales());
    return Ends(followed, 0, index);
  }

 private:
  std::pair<double, double> Ends(const Outputs& outputs, size_t output, size_t index) const {
    const Interval allowed = Expectation(outputs, inputs_).Allow({})[output].allowed[index];
    return {allowed.low, allowed.high};
  }

  Inputs inputs_;
  Outputs outputs_;
};

TEST(Scaling, EachRuleDoublesTheScaleFromItsOwnThreshold) {
  using enum ScaleRule;
  const std::vector<std::pair<ScaleRule, double>> thresholds = {
      {kCeil, 4.1}, {kRatioCeil, 6.1}, {kEven, 7}, {kFloor, 8}};
  for (const auto& [rule, threshold] : thresholds) {
    for (const double largest : {4.0, 4.1, 5.9, 6.1, 6.9, 7.0, 7.9, 8.0}) {
      const double scale = largest >= threshold ? 2 : 1;
      EXPECT_EQ(Block({-largest}, rule).Scales(), std::pair(scale, scale)) << largest;
    }
  }
}

TEST(Scaling, ElementsAreHeldToTheScaleThatWasReturned) {
  const Block block({7, 2.5, 3}, ScaleRule::kAnyPower);
  EXPECT_EQ(block.Scales(), std::pair(1.0, 2.0));
  EXPECT_EQ(block.Element(2), std::pair(1.5, 3.0));
  EXPECT_EQ(block.ElementGiven(1, 2), std::pair(3.0, 3.0));
  EXPECT_EQ(block.ElementGiven(2, 2), std::pair(1.5, 1.5));
  // It saturates, and a tie goes to even.
  EXPECT_EQ(block.ElementGiven(1, 0), std::pair(6.0, 6.0));
  EXPECT_EQ(block.ElementGiven(1, 1), std::pair(2.0, 2.0));
}

TEST(Scaling, ZerosStayZeroUnderAnyScale) {
  const Block block({0, 0}, ScaleRule::kFloor);
  EXPECT_EQ(block.Scales(), std::pair(0x1p-127, 1.0));
  for (const double scale : {0x1p-127, 1.0}) {
    EXPECT_EQ(block.ElementGiven(scale, 0), std::pair(0.0, 0.0));
  }
}

}  // namespace
}  // namespace opcert
