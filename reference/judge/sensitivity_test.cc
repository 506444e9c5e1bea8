#include "reference/judge/sensitivity.h"

#include <gmock/gmock.h>

#include "reference/judge/comparison.h"
#include "reference/judge/oracle_check.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Outputs of f32 whose values and intervals are given.
class Given {
 public:
  Given& Output(size_t count, double value, Interval allowed) {
    values_.emplace_back();
    tolerances.emplace_back();
    specs_.push_back({.name = values_.size() == 1 ? "y" : "second"});
    return More(count, value, allowed);
  }
  Given& More(size_t count, double value, Interval allowed) {
    values_.back().insert(values_.back().end(), count, value);
    tolerances.back().allowed.insert(tolerances.back().allowed.end(), count, allowed);
    return *this;
  }
  Discernment Discerned() const { return Discern({Defined(), inputs_}, specs_, tolerances); }
  std::vector<int64_t> Wrong(const std::vector<double>& actual, double poison = kNan) const {
    return Compare({Defined(), inputs_}, 0, tolerances[0], actual, poison).wrong;
  }

  std::vector<Tolerance> tolerances;
  double bias = 0;

 private:
  Outputs Defined() const {
    Outputs outputs;
    for (std::vector<double> values : values_) {
      for (double& value : values) value -= bias;
      outputs.push_back(Constant({std::ssize(values)}, values) + bias);
    }
    return outputs;
  }

  std::vector<std::vector<double>> values_;
  std::vector<TensorSpec> specs_;
  Inputs inputs_;
};

TEST(Sensitivity, IsTheShareCheckedAndTheSmallestErrorThatFails) {
  const Discernment result =
      Given().Output(3, 8, Interval::Around(8, 0.25)).More(1, 8, Interval::AnyFinite()).Discerned();
  EXPECT_EQ(result.doubt, "");
  EXPECT_EQ(result.sensitivity, (Sensitivity{.checked = 0.75, .smallest_error = 0.03125}));
  EXPECT_EQ(Given().Output(1, 8, Interval::Anything()).Discerned().sensitivity,
            (Sensitivity{.checked = 0, .smallest_error = kInfinity}));
}

TEST(Sensitivity, NamesTheWrongOutputThatWouldPass) {
  EXPECT_THAT(Given().Output(4, 1, {0, 1}).Discerned().doubt, HasSubstr("zeros"));
  EXPECT_THAT(Given().Output(4, 1, {0.5, 1}).Discerned().doubt, HasSubstr("half"));
  EXPECT_THAT(Given().Output(4, 1, {1, 1.5}).Discerned().doubt, HasSubstr("1.5"));
  Given biased;
  biased.bias = 100;
  EXPECT_THAT(biased.Output(4, 101, {99, 103}).Discerned().doubt, HasSubstr("ignores"));
}

TEST(Sensitivity, OneExactElementDoesNotSpeakForTheRest) {
  EXPECT_EQ(
      Given().Output(1, 1, Interval::Point(1)).More(99, 1, Interval::AnyFinite()).Discerned().doubt,
      "only 1% of y is held to a tenth of its size");
}

TEST(Sensitivity, OneExactOutputDoesNotSpeakForAnother) {
  EXPECT_THAT(Given().Output(9, 1, Interval::Point(1)).Output(1, 1, {0.7, 1.3}).Discerned().doubt,
              HasSubstr("0% of second"));
  Given biased;
  biased.bias = 100;
  biased.Output(4, 101, Interval::Point(101)).Output(4, 101, {99, 103});
  EXPECT_THAT(biased.Discerned().doubt, HasSubstr("ignores"));
}

TEST(Sensitivity, ZerosAndTheBiasCanBeTheRightOutput) {
  for (const double value : {0, 3}) {
    Given given;
    given.bias = value;
    const Discernment result = given.Output(4, value, Interval::Point(value)).Discerned();
    EXPECT_EQ(result.doubt, "");
    EXPECT_TRUE(result.trivial);
  }
  EXPECT_NE(Given().Output(4, 0, Interval::AnyFinite()).Discerned().doubt, "");
}

TEST(Sensitivity, TheStatisticChecksWhatTheIntervalsCannot) {
  Given given;
  given.Output(64, 1, {-9, 9});
  given.tolerances[0].sigma.assign(64, 0x1p-10);
  EXPECT_EQ(given.Discerned().doubt, "");
  EXPECT_EQ(given.Discerned().sensitivity, (Sensitivity{.checked = 1, .smallest_error = 0x1p-10}));
}

TEST(Compare, OnlyOverflowExcusesNanInfinityAndPoison) {
  constexpr double kPoison = 61280;
  const std::vector<double> actual = {kNan, kInfinity, -kInfinity, kPoison, 1e30};
  EXPECT_THAT(Given().Output(5, 1, Interval::AnyFinite()).Wrong(actual, kPoison),
              ElementsAre(0, 1, 2, 3));
  EXPECT_THAT(Given().Output(5, 1, Interval::Anything()).Wrong(actual, kPoison), ElementsAre());
  EXPECT_THAT(Given().Output(1, kPoison, Interval::Point(kPoison)).Wrong({kPoison}, kPoison),
              ElementsAre());
  EXPECT_THAT(Given().Output(1, 0, Interval::Around(0, 65000)).Wrong({kPoison}, kPoison),
              ElementsAre());
}

TEST(Compare, OraclesThatDisagreeAreAnInternalError) {
  const auto compare = [](double large) {
    const Inputs none;
    const Expectation expectation({Value(large) + 1 - large}, none);
    return Compare(expectation, 0, {.allowed = {Interval::Point(1)}}, std::vector{2.0}).wrong;
  };
  EXPECT_THAT(compare(1e10), ElementsAre(0));
  {
    const WithoutOracleCheck searching;
    EXPECT_THAT(compare(1e20), ElementsAre(0));
  }
  EXPECT_THROW(compare(1e20), std::logic_error);
}

}  // namespace
}  // namespace opcert
