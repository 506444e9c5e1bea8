#include "reference/primitives/selection/sampling.h"

#include <gmock/gmock.h>

#include "reference/judge/decisions.h"
#include "reference/primitives/selection/select_in_groups.h"
#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using Numbers = std::vector<double>;

class RowDecisionTest : public testing::Test, public Workbench {
 protected:
  bool Admits(const Value& choice, const Numbers& picks) const {
    const std::vector<Numbers> actual = {picks};
    return Values(FollowDecisions(Expectation({choice}, inputs), declared, actual).outputs[0]) ==
           picks;
  }
};

TEST_F(RowDecisionTest, ANucleusEndsWithTheElementThatReachesP) {
  const Value keep = Nucleus(Given("x", {4}, {0.2, 0.4, 0.1, 0.3}), Given("p", {1}, {0.8}));
  EXPECT_THAT(Ends(keep), ElementsAre(Pair(1, 1), Pair(1, 1), Pair(0, 0), Pair(1, 1)));
  EXPECT_TRUE(Admits(keep, {1, 1, 0, 1}));
  for (const Numbers& wrong :
       std::vector<Numbers>{{0, 1, 0, 1}, {1, 1, 1, 1}, {0, 1, 1, 1}, {0, 0, 0, 0}, {1, 1, 2, 1}}) {
    EXPECT_FALSE(Admits(keep, wrong)) << testing::PrintToString(wrong);
  }
}

TEST_F(RowDecisionTest, ANucleusMaySplitATieOrKeepIt) {
  const Value x = Given("x", {4}, {0.2, 0.4, 0.2, 0.2});
  const Value keep = Nucleus(x, Given("p", {1}, {0.5}));
  EXPECT_TRUE(Admits(keep, {1, 1, 0, 0}));
  EXPECT_TRUE(Admits(keep, {0, 1, 0, 1}));
  EXPECT_TRUE(Admits(keep, {1, 1, 1, 1}));
  EXPECT_FALSE(Admits(keep, {1, 0, 1, 1}));
  const Value at_threshold = Nucleus(x, Given("reached", {1}, {0.4}));
  EXPECT_TRUE(Admits(at_threshold, {0, 1, 0, 0}));
  EXPECT_TRUE(Admits(at_threshold, {0, 1, 1, 0}));
}

TEST_F(RowDecisionTest, ASampleAtABoundaryIsEitherNeighbourThatHasWeight) {
  const Value index = Sample(Given("x", {5}, {0, 1, 0, 3, 0}), Given("u", {4}, {0, 0.25, 0.3, 1}));
  EXPECT_THAT(Values(index), ElementsAre(1, 3, 3, 3));
  EXPECT_TRUE(Admits(index, {1, 1, 3, 3}));
  for (const Numbers& wrong :
       std::vector<Numbers>{{0, 3, 3, 3}, {1, 2, 3, 3}, {1, 3, 1, 3}, {1, 3, 3, 4}, {1, 3, 3, 5}}) {
    EXPECT_FALSE(Admits(index, wrong)) << testing::PrintToString(wrong);
  }
}

TEST_F(RowDecisionTest, PicksComeFromAsManyGroupsAsAreKept) {
  const Value x = Given("x", {6}, {5, 1, 9, 8, 2, 5});
  const Value ids = TopKInGroups(x, Given("groups", {3}, {1, 0, 1}), 1, 2);
  EXPECT_THAT(Values(ids), ElementsAre(0, 1));
  EXPECT_TRUE(Admits(ids, {1, 0}));
  EXPECT_TRUE(Admits(ids, {5, 4}));
  EXPECT_FALSE(Admits(ids, {0, 5}));
  EXPECT_FALSE(Admits(ids, {2, 3}));
  EXPECT_THAT(Refusal([&] {
                TopKInGroups(x, Given("four", {4}, {1, 2, 3, 4}), 1, 1);
              }),
              HasSubstr("6 elements make no 4 equal groups"));
}

TEST_F(RowDecisionTest, AGroupThatIsKeptButNotPickedFromMayBeTheWeakerOfATie) {
  const Value ids =
      TopKInGroups(Given("x", {6}, {5, 4, 9, 0, 1, 2}), Given("groups", {3}, {2, 1, 1}), 2, 2);
  EXPECT_TRUE(Admits(ids, {2, 0}));
  EXPECT_TRUE(Admits(ids, {0, 1}));
  EXPECT_FALSE(Admits(ids, {0, 5}));
}

}  // namespace
}  // namespace opcert
