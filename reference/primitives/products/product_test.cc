#include <gtest/gtest.h>

#include "reference/program/file.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

double Width(const Workbench& bench, const Value& value) {
  const Interval allowed = bench.Allowed(value)[0];
  return allowed.high - allowed.low;
}

TEST(Product, MayRoundToItsOwnTypeBeforeTheBias) {
  Workbench bench;
  const Value x = bench.Given("x", {1, 1}, {257});
  const Value w = bench.Given("w", {1, 1}, {1});
  const Value bias = bench.Given("bias", {1}, {-256});
  const Value y = MatMul(x, w, {.bias = bias, .type = ElementType::kBf16});
  EXPECT_TRUE(bench.Allowed(y)[0].Contains(0));
  EXPECT_EQ(bench.Ends(MatMul(x, w, {.bias = bias}))[0], std::pair(1.0, 1.0));
  EXPECT_EQ(ParseProgram(ProgramText({y}))[0].type(), ElementType::kBf16);
}

TEST(Product, MayFactorOutTheZeroPointOfQuantizedActivations) {
  Workbench bench;
  const Value q = bench.Given("x", {1, 2}, {100, 101}, ElementType::kS8);
  const Value x = Dequantize(q, bench.Given("scale", {1}, {0.1}), 100.0);
  const Value w = bench.Given("w", {2, 1}, {0.7, 0.3});
  const float factored = 0.1F * ((100 * 0.7F + 101 * 0.3F) - 100 * (0.7F + 0.3F));
  EXPECT_TRUE(bench.Allowed(MatMul(x, w))[0].Contains(factored));
  EXPECT_LT(Width(bench, MatMul(x, w)), 1e-4);
}

TEST(Product, MayUnderflowBeforeALargeScaleIsApplied) {
  Workbench bench;
  bench.declared.Set("subnormals", "preserve");
  const Value q = bench.Given("w", {1, 1}, {0x1p-16}, ElementType::kE5m2);
  const Value w = Dequantize(q, bench.Given("scale", {1}, {0x1p16}), 0.0);
  EXPECT_TRUE(bench.Allowed(MatMul(bench.Given("x", {1, 1}, {0x1p-140}), w))[0].Contains(0));
  EXPECT_EQ(Width(bench, MatMul(bench.Given("larger", {1, 1}, {0x1p-100}), w)), 0);
}

TEST(Product, AnFp8SumThatMovesToF32IsHeldMoreTightly) {
  constexpr int64_t kTerms = 4096;
  Workbench bench;
  const auto operand = [&](const char* name) {
    const std::vector<double> values(kTerms, 1.875);
    return Dequantize(bench.Given(name, {1, kTerms}, values, ElementType::kE4m3fn), 1.0, 0.0);
  };
  const Value y = MatMul(operand("x"), operand("w"), {.transpose_w = true});
  EXPECT_EQ(Width(bench, y), 0);
  bench.declared.Set("accumulator", "e8m13");
  bench.declared.Set("accumulator_rounding", "truncate");
  const double unpromoted = Width(bench, y);
  bench.declared.Set("sum_depth", "128");
  EXPECT_GT(Width(bench, y), 0);
  EXPECT_LT(Width(bench, y), unpromoted / 10);
}

}  // namespace
}  // namespace opcert
