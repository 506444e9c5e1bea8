#include <gmock/gmock.h>

#include "reference/judge/decisions.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using Numbers = std::vector<double>;

class SelectTest : public testing::Test, public Workbench {
 protected:
  Followed Follow(const Outputs& outputs, const std::vector<Numbers>& actual) const {
    return FollowDecisions(Expectation(outputs, inputs), declared, actual);
  }
  bool Admits(const Value& indices, const Numbers& picks) const {
    return Values(Follow({indices}, {picks}).outputs[0]) == picks;
  }

  const Value x_ = Given("x", {5}, {3, 9, 5, 9, 1});
};

TEST_F(SelectTest, GivesValuesAndIndices) {
  EXPECT_THAT(Values(TopK(x_, 0, 3).indices), ElementsAre(1, 3, 2));
  EXPECT_THAT(Values(Sort(x_, 0).values), ElementsAre(1, 3, 5, 9, 9));
  const Value matrix = Given("matrix", {2, 3}, {1, 8, 3, 4, 5, 6});
  EXPECT_THAT(Values(ArgMax(matrix, 0)), ElementsAre(1, 0, 1));
  EXPECT_THAT(Values(ArgMin(matrix, 1)), ElementsAre(0, 0));
  EXPECT_THAT(Values(TopK(matrix, 1, 2).values), ElementsAre(8, 3, 6, 5));
  EXPECT_THAT(Refusal([&] { TopK(x_, 0, 6); }), HasSubstr("6 of 5 elements"));
}

TEST_F(SelectTest, ANanIsGreatestOnlyWhereTheBackendSaysSo) {
  const Value x = Given("special", {3}, {kInfinity, kNan, 1});
  EXPECT_THAT(Values(Sort(x, 0).indices), ElementsAre(2, 0, 1));
  EXPECT_THAT(Values(ArgMin(x, 0)), ElementsAre(1));
  EXPECT_TRUE(Admits(ArgMax(x, 0), {2}));
  declared.propagates_nonfinite = true;
  EXPECT_TRUE(Admits(ArgMax(x, 0), {1}));
  EXPECT_FALSE(Admits(ArgMax(x, 0), {0}));
}

TEST_F(SelectTest, ATieLeavesTheIndicesOpenButNotTheValues) {
  const Selection top = TopK(x_, 0, 3);
  EXPECT_THAT(Ends(top.indices), ElementsAre(Pair(1, 3), Pair(1, 3), Pair(2, 2)));
  EXPECT_THAT(Ends(top.values), ElementsAre(Pair(9, 9), Pair(9, 9), Pair(5, 5)));
}

TEST_F(SelectTest, AdmitsEitherOfATieAndNothingElse) {
  const Value top = TopK(x_, 0, 3).indices;
  EXPECT_TRUE(Admits(top, {1, 3, 2}));
  EXPECT_TRUE(Admits(top, {3, 1, 2}));
  for (const Numbers& wrong : std::vector<Numbers>{
           {1, 1, 2}, {1, 2, 3}, {1, 3, 0}, {1, 3, 5}, {-1, 3, 2}, {1, 3, kNan}, {1, 3, 2.5}}) {
    EXPECT_FALSE(Admits(top, wrong)) << testing::PrintToString(wrong);
  }
  EXPECT_FALSE(Admits(ArgMax(x_, 0), {2}));
  EXPECT_TRUE(Admits(Reshape(ArgMax(x_, 0), {}), {3}));
  EXPECT_FALSE(Admits(ArgMax(x_, 0, true), {3}));
}

TEST_F(SelectTest, AnUnsortedSelectionIsASet) {
  const Value top = TopK(x_, 0, 3, {.sorted = false}).indices;
  EXPECT_TRUE(Admits(top, {2, 3, 1}));
  EXPECT_FALSE(Admits(top, {2, 3, 3}));
  EXPECT_FALSE(Admits(top, {0, 3, 1}));
}

TEST_F(SelectTest, ScoresThatRoundingMayMergeAreTied) {
  const Value scores = Given("scores", {3}, {1.001, 1, 0.99});
  EXPECT_FALSE(Admits(ArgMax(scores, 0), {1}));
  EXPECT_TRUE(Admits(ArgMax(Narrow(scores, ElementType::kBf16), 0), {1}));
  EXPECT_FALSE(Admits(ArgMax(Narrow(scores, ElementType::kBf16), 0), {2}));
}

// The first score is a sum of 1,024 copies of one rounded number, so their errors do not cancel.
TEST_F(SelectTest, ARefusalIsConfirmedWithCorrelationsKept) {
  const Value rounded = Widen(Narrow(Given("term", {1}, {1.003}), ElementType::kBf16));
  const Value sum = Sum(Broadcast(rounded, {1024}), 0);
  EXPECT_TRUE(Admits(ArgMax(Concat({sum, Given("near", {1}, {1025})}, 0), 0), {1}));
  EXPECT_FALSE(Admits(ArgMax(Concat({sum, Given("far", {1}, {1020})}, 0), 0), {1}));
}

TEST_F(SelectTest, TheOtherOutputsFollowTheKernelsPick) {
  const Value best = ArgMax(x_, 0);
  const Value price = Gather(Given("prices", {5}, {10, 20, 30, 40, 50}), 0, best) * 2;
  EXPECT_TRUE(ReturnsDecisions({price, best}));
  EXPECT_FALSE(ReturnsDecisions({price}));
  const Followed followed = Follow({price, best}, {{40}, {3}});
  EXPECT_THAT(Ends(followed.outputs[0]), ElementsAre(Pair(80, 80)));
  EXPECT_EQ(followed.doubt, "");
}

TEST_F(SelectTest, ALaterDecisionIsJudgedGivenAnEarlierOne) {
  const Value group = ArgMax(Given("groups", {2}, {1, 1}), 0);
  const Value member = ArgMax(Take(Given("members", {2, 2}, {1, 0, 0, 1}), 0, group), 1);
  EXPECT_THAT(Values(Follow({member, group}, {{1}, {1}}).outputs[0]), ElementsAre(1));
  EXPECT_THAT(Values(Follow({member, group}, {{1}, {0}}).outputs[0]), ElementsAre(0));
}

TEST_F(SelectTest, BoundsThatAdmitTheWorstElementAreInDoubt) {
  const Value blurred = Narrow(x_ + 1e5, ElementType::kBf16);
  EXPECT_THAT(Follow({ArgMax(blurred, 0)}, {{4}}).doubt, HasSubstr("opposite choice"));
}

}  // namespace
}  // namespace opcert
