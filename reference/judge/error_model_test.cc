// The error model, on programs whose right and wrong outputs are made here in plain float.
#include <gmock/gmock.h>

#include <random>

#include "reference/gradient/gradients.h"
#include "reference/judge/comparison.h"
#include "reference/judge/sensitivity.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

using testing::IsEmpty;

constexpr ElementType kFloat = ElementType::kF32;
constexpr ElementType kHalf = ElementType::kF16;
constexpr ElementType kBrain = ElementType::kBf16;

class ErrorModel : public testing::Test {
 protected:
  Value Given(std::string_view name, ElementType type, const Shape& shape, double low,
              double high) {
    std::uniform_real_distribution<double> uniform(low, high);
    Tensor& tensor = inputs_.tensors.emplace_back(Tensor{{name, type, shape}, {}});
    tensor.values.resize(ElementCount(shape));
    for (double& value : tensor.values) value = RoundTo(type, uniform(random_));
    return Input(std::string(name), type, shape);
  }

  Comparison Judge(const Value& y, const std::vector<double>& actual) const {
    const Expectation expectation({y}, inputs_);
    return Compare(expectation, 0, expectation.Allow(declared_)[0], actual);
  }
  bool Passes(const Value& y, const std::vector<double>& actual) const {
    const Comparison comparison = Judge(y, actual);
    return comparison.wrong.empty() && comparison.statistic <= 1;
  }
  std::vector<double> Exact(const Value& y) const {
    const Expectation expectation({y}, inputs_);
    return {expectation.Values()[0].begin(), expectation.Values()[0].end()};
  }
  Discernment Discerned(const Value& y) const {
    const Expectation expectation({y}, inputs_);
    const TensorSpec spec = {"y", y.type(), y.shape()};
    return Discern(expectation, {&spec, 1}, expectation.Allow(declared_));
  }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): a test repeats.
  Inputs inputs_;
  Declarations declared_;
};

TEST_F(ErrorModel, ALongSumIsHeldFarInsideItsWorstCase) {
  constexpr int64_t kTerms = 1 << 20;
  const Value y = Sum(Given("x", kFloat, {kTerms}, 0.5, 1.5), 0);
  float serial = 0;
  for (const double term : inputs_["x"].values) serial += static_cast<float>(term);
  EXPECT_TRUE(Passes(y, {serial}));
  // The worst case is 6%.
  EXPECT_FALSE(Passes(y, {1.01 * serial}));
}

TEST_F(ErrorModel, AMeanOfWholeNumbersMayScaleEachFirst) {
  constexpr int64_t kTerms = 561;
  // f16 holds only whole numbers there.
  const Value y = Mean(Widen(Given("x", kHalf, {64, kTerms}, 1024, 2048)), 1);
  std::vector<double> actual;
  for (auto term = inputs_["x"].values.begin(); actual.size() < 64;) {
    float sum = 0;
    for (int64_t i = 0; i < kTerms; ++i) sum += static_cast<float>(*term++) * (1.0F / kTerms);
    actual.push_back(sum);
  }
  EXPECT_TRUE(Passes(y, actual));
  actual[7] += 8.0 / kTerms;
  EXPECT_FALSE(Passes(y, actual));
}

TEST_F(ErrorModel, AFactorThatMayRoundToZeroMakesNanOfAnInfinity) {
  declared_.Set("nonfinite", "propagate");
  const Value y = Narrow(Given("a", kFloat, {3}, 1, 1), kHalf) * Given("b", kHalf, {3}, 1, 1);
  inputs_.tensors[0].values = {0x1p-40, -0x1p-40, 0x1.001p0};
  inputs_.tensors[1].values.assign(3, kInfinity);
  EXPECT_TRUE(Passes(y, {kInfinity, -kInfinity, kInfinity}));
  EXPECT_TRUE(Passes(y, {kNan, kNan, kInfinity}));
  EXPECT_FALSE(Passes(y, {kNan, kNan, kNan}));
}

TEST_F(ErrorModel, ConstantDataMayDrift) {
  constexpr int64_t kTerms = 1 << 18;
  const Value y = Sum(Given("x", kFloat, {kTerms}, 0.1, 0.1), 0);
  float serial = 0;
  for (int64_t i = 0; i < kTerms; ++i) serial += 0.1F;
  ASSERT_GT(std::abs(serial / Exact(y)[0] - 1), 1e-3);
  const Comparison comparison = Judge(y, {serial});
  EXPECT_THAT(comparison.wrong, IsEmpty());
  EXPECT_FALSE(comparison.widened);
}

TEST_F(ErrorModel, TheTiesOfARampMayAllFallOneWay) {
  constexpr int64_t kTerms = int64_t{253} * 127;
  const Value y = Sum(Given("x", kFloat, {kTerms}, 0, 1), 0);
  std::vector<double>& terms = inputs_.tensors[0].values;
  for (int64_t i = 0; i < kTerms; ++i) {
    const int64_t eighths = 77 + i / 127 * 4 + i % 127 % 7;
    terms[i] = static_cast<double>(eighths) / 8;
  }
  float forward = 0;
  float backward = 0;
  for (int64_t i = 0; i < kTerms; ++i) {
    forward += static_cast<float>(terms[i]);
    backward += static_cast<float>(terms[kTerms - 1 - i]);
  }
  EXPECT_TRUE(Passes(y, {forward}));
  EXPECT_TRUE(Passes(y, {backward}));
  const double exact = Exact(y)[0];
  const double lost = std::max(std::abs(forward - exact), std::abs(backward - exact));
  EXPECT_FALSE(Passes(y, {exact + 4 * lost})) << lost;
}

TEST_F(ErrorModel, ConfirmationLooksAtTheRowsThatTheSampleMissed) {
  constexpr int64_t kTerms = 1 << 16;
  const Value y = Sum(Given("x", kFloat, {4, kTerms}, 0.5, 1.5), 1);
  std::vector<double>& x = inputs_.tensors[0].values;
  std::fill(x.end() - kTerms, x.end(), 0.1F);
  std::vector<double> serial(4);
  for (size_t i = 0; i < x.size(); ++i)
    serial[i / kTerms] = static_cast<float>(serial[i / kTerms] + x[i]);
  const Comparison comparison = Judge(y, serial);
  EXPECT_THAT(comparison.wrong, IsEmpty());
  EXPECT_TRUE(comparison.widened);
  serial[0] *= 1.0005;
  EXPECT_EQ(Judge(y, serial).worst, 0);
}

TEST_F(ErrorModel, OneRoundingThatManyTermsShareIsConfirmedAway) {
  constexpr int64_t kCopies = 4096;
  const Value x = Given("x", kFloat, {100, 1}, 1, 2);
  const Value y = Sum(Broadcast(Widen(Narrow(x, kBrain)), {100, kCopies}), 1);
  std::vector<double> actual;
  for (const double value : inputs_["x"].values) actual.push_back(kCopies * RoundTo(kBrain, value));
  const Comparison comparison = Judge(y, actual);
  EXPECT_TRUE(comparison.widened);
  EXPECT_TRUE(Passes(y, actual));
  actual[7] *= 1.01;
  EXPECT_FALSE(Passes(y, actual));
}

TEST_F(ErrorModel, SavedLogarithmsThatAllRoundOneWayMayBiasAGradient) {
  declared_.Set("intermediates", "bf16");
  // log(3072) lies nearly halfway between two values of bf16.
  const Value x = Given("x", kBrain, {8, 3072}, -0x1p-10, 0x1p-10);
  const Value dy = Given("dy", kBrain, {8, 1}, 1, 2);
  const std::vector<double> logs = Exact(LogSoftmax(x));
  const std::vector<double> totals = Exact(LogSumExp(x, -1));
  const std::vector<double>& scores = inputs_["x"].values;
  for (const bool of_total : {false, true}) {
    const Value y = of_total ? LogSumExp(x, -1) : -Slice(LogSoftmax(x), 1, 0, 1);
    std::vector<double> right;
    std::vector<double> wrong;
    for (size_t i = 0; i < logs.size(); ++i) {
      const double saved =
          of_total ? scores[i] - RoundTo(kBrain, totals[i / 3072]) : RoundTo(kBrain, logs[i]);
      const double target = !of_total && i % 3072 == 0 ? 1 : 0;
      const double gradient = inputs_["dy"].values[i / 3072] * (std::exp(saved) - target);
      right.push_back(RoundTo(kBrain, gradient));
      wrong.push_back(RoundTo(kBrain, 1.25 * gradient));
    }
    const Value dx = Gradients({y}, {dy}, {x})[0];
    EXPECT_TRUE(Passes(dx, right)) << of_total;
    EXPECT_FALSE(Passes(dx, wrong)) << of_total;
  }
}

TEST_F(ErrorModel, NumbersThatOneRoundingMergesShareTheErrorOfTheNext) {
  declared_.intermediates = kBf16;
  const auto passes = [&](double most, double gain) {
    inputs_ = {};
    const Value x = Given("x", kBrain, {2000}, 1, 2);
    const Value y = Narrow(x / Pow(2.1 + Given("t", kFloat, {2000}, 0.002, most), 0.125), kBrain);
    std::vector<double> actual = inputs_["x"].values;
    for (size_t i = 0; i < actual.size(); ++i) {
      const double base = RoundTo(kBrain, 2.1 + inputs_["t"].values[i]);
      actual[i] = RoundTo(kBrain, gain * actual[i] / RoundTo(kBrain, std::pow(base, 0.125)));
    }
    return Passes(y, actual);
  };
  // Half of these powers would round down, but all bases become one, and its power rounds up.
  EXPECT_TRUE(passes(0.013, 1));
  EXPECT_TRUE(passes(8, 1));
  EXPECT_FALSE(passes(8, 0.997));
}

TEST_F(ErrorModel, TheBiasShowsATruncatingStoreThatEveryIntervalAdmits) {
  declared_.Set("intermediates.normalized", "bf16");
  const Value z = Named("normalized", RmsNormalize(Given("x", kBrain, {8, 256}, -1, 1), 1e-5));
  const Value y = Narrow(z * Given("gamma", kBrain, {256}, 0.5, 1.5), kBrain);
  const Tolerance tolerance = Expectation({y}, inputs_).Allow(declared_)[0];
  std::vector<double> nearest = Exact(y);
  std::vector<double> truncated = nearest;
  for (size_t i = 0; i < nearest.size(); ++i) {
    const double cut = std::copysign(RoundDown(std::abs(nearest[i]), kBf16), nearest[i]);
    nearest[i] = RoundTo(kBrain, nearest[i]);
    truncated[i] = tolerance.allowed[i].Contains(cut) ? cut : nearest[i];
  }
  EXPECT_TRUE(Passes(y, nearest));
  const Comparison comparison = Judge(y, truncated);
  EXPECT_THAT(comparison.wrong, IsEmpty());
  EXPECT_GT(comparison.statistic, 1);
  EXPECT_EQ(comparison.test, StatisticTest::kTowardZero);
}

TEST_F(ErrorModel, TheRmsShowsNoiseThatEveryIntervalAdmits) {
  const Value y = Mean(Given("x", kFloat, {500, 1000}, 1, 2), 1);
  const Tolerance tolerance = Expectation({y}, inputs_).Allow(declared_)[0];
  std::vector<double> noisy = Exact(y);
  for (size_t i = 0; i < noisy.size(); ++i) noisy[i] += (i % 2 ? 3 : -3) * tolerance.sigma[i];
  const Comparison comparison = Judge(y, noisy);
  EXPECT_THAT(comparison.wrong, IsEmpty());
  EXPECT_GT(comparison.statistic, 1);
  EXPECT_EQ(comparison.test, StatisticTest::kRms);
}

TEST_F(ErrorModel, ABiasThatIsAddedAfterRoundingMayLandOnTies) {
  const Value x = Given("x", kBrain, {200, 1}, 1, 1.2);
  const Value w = Given("w", kBrain, {1, 200}, 1, 1.2);
  const Value y = MatMul(x, w, {.bias = Given("bias", kBrain, {200}, 1, 2)});
  std::vector<double> actual;
  for (const double row : inputs_["x"].values) {
    for (size_t j = 0; j < 200; ++j) {
      const double product = RoundTo(kBrain, row * inputs_["w"].values[j]);
      actual.push_back(RoundTo(kBrain, product + inputs_["bias"].values[j]));
    }
  }
  EXPECT_TRUE(Passes(y, actual));
}

TEST_F(ErrorModel, ARoundingThatTheDefinitionMakesMayBeLeftOut) {
  const Value x = Given("x", kFloat, {200}, 1, 2);
  const Value y = Widen(Narrow(x, kHalf)) * 2;
  std::vector<double> rounded;
  std::vector<double> coarser;
  for (const double value : inputs_["x"].values) {
    rounded.push_back(2 * RoundTo(kHalf, value));
    coarser.push_back(2 * RoundTo(kBrain, value));
  }
  EXPECT_TRUE(Passes(y, rounded));
  EXPECT_TRUE(Passes(y, Exact(y)));
  EXPECT_FALSE(Passes(y, coarser));
}

TEST_F(ErrorModel, ATermLosesTheSameBitsInEverySumOfOneSize) {
  const Value x = Given("x", kFloat, {4000, 1}, 63, 65);
  const Value w = Given("w", kFloat, {1, 1}, 0.035, 0.036);
  // The sums lie from 2 to 4, and this has 3/8 of their last place.
  const float bias = 0.25F + 3 * 0x1p-25F;
  const Value b = Given("b", kFloat, {1}, bias, bias);
  std::vector<double> actual;
  std::vector<double> larger;
  for (const double value : inputs_["x"].values) {
    const float sum = static_cast<float>(value * inputs_["w"].values[0]) + bias;
    actual.push_back(sum);
    larger.push_back(sum + 2 * 0x1p-22F);
  }
  for (const Value& y : {x * w + b, MatMul(x, w, {.bias = b})}) {
    EXPECT_TRUE(Passes(y, actual));
    EXPECT_FALSE(Passes(y, larger));
  }
}

TEST_F(ErrorModel, ABlockOfATransformerStaysConclusiveInBf16) {
  constexpr int64_t kTokens = 16;
  constexpr int64_t kWidth = 512;
  const Value x = Given("x", kBrain, {kTokens, kWidth}, -1, 1);
  const Value h = Narrow(RmsNormalize(x, 1e-5), kBrain);
  const auto weights = [&](const char* name) {
    return Given(name, kBrain, {kWidth, kWidth}, -0.07, 0.07);
  };
  const auto heads = [&](const char* name) {
    return Permute(Reshape(MatMul(h, weights(name)), {1, kTokens, -1, 64}), {0, 2, 1, 3});
  };
  const Value attended =
      Attention(heads("q"), heads("k"), heads("v"), {.scale = 0.125, .lookahead = 0});
  const Value mixed = x + MatMul(Reshape(Permute(attended, {0, 2, 1, 3}), x.shape()), weights("o"));
  const Value up = MatMul(Narrow(RmsNormalize(mixed, 1e-5), kBrain), weights("up"));
  const Discernment result = Discerned(mixed + MatMul(up * Sigmoid(up), weights("down")));
  EXPECT_EQ(result.doubt, "");
  EXPECT_LT(result.sensitivity.smallest_error, 0.02);
}

}  // namespace
}  // namespace opcert
