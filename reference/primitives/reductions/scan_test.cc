#include <gmock/gmock.h>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::Pair;

class ScanTest : public testing::Test, public Workbench {};

TEST_F(ScanTest, RunsAlongEitherAxis) {
  const Value x = Given("x", {2, 3}, {2, -1, 3, 4, 5, -6});
  EXPECT_THAT(Values(CumSum(x, 1)), ElementsAre(2, 1, 4, 4, 9, 3));
  EXPECT_THAT(Values(CumSum(x, 0)), ElementsAre(2, -1, 3, 6, 4, -3));
  EXPECT_THAT(Values(CumProd(x, -1)), ElementsAre(2, -2, -6, 4, 20, -120));
  EXPECT_THAT(Values(CumMax(x, 1)), ElementsAre(2, 2, 3, 4, 5, 5));
}

TEST_F(ScanTest, IntegersAreExactUntilTheyOverflow) {
  const Value total = CumSum(Given("x", {3}, {200, 200, 200}, ElementType::kU8), 0);
  EXPECT_EQ(total.type(), ElementType::kS32);
  EXPECT_THAT(Ends(total), ElementsAre(Pair(200, 200), Pair(400, 400), Pair(600, 600)));
  EXPECT_TRUE(Allowed(CumSum(Indices({2}, {INT32_MAX, 1}), 0))[1].IsAnything());
}

TEST_F(ScanTest, AdmitsTheDriftOfConstantTermsAndNoDroppedTerm) {
  // Beyond 4,096 terms, an f32 sum can drift by a whole term.
  constexpr int64_t kLength = 3000;
  const std::vector<Interval> allowed =
      Allowed(CumSum(Given("x", {kLength}, std::vector(kLength, 0.1)), 0));
  float total = 0;
  for (const Interval& interval : allowed) {
    EXPECT_FALSE(interval.Contains(total));
    total += 0.1F;
    EXPECT_TRUE(interval.Contains(total));
  }
}

TEST_F(ScanTest, AProductMayUnderflowInAnyRunOfFactors) {
  const std::vector<Interval> allowed = Allowed(CumProd(Given("x", {3}, {1e30, 1e-30, 1e-30}), 0));
  EXPECT_FALSE(allowed[0].Contains(0));
  EXPECT_TRUE(allowed[2].Contains(1e30F * (1e-30F * 1e-30F)));
}

}  // namespace
}  // namespace opcert
