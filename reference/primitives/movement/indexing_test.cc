// Concat, remap, gather and scatter. The expected values follow NumPy's definitions.
#include <gmock/gmock.h>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

class IndexingTest : public testing::Test, public Workbench {
 protected:
  const Value x_ = Given("x", {2, 3}, {1, 2, 3, 4, 5, 6});
  const Value row_ = Given("row", {3}, {1, 2, 3});
};

TEST_F(IndexingTest, ConcatJoinsAlongEitherAxis) {
  EXPECT_THAT(Values(Concat({x_, Slice(x_, 1, 0, 1)}, -1)), ElementsAre(1, 2, 3, 1, 4, 5, 6, 4));
  EXPECT_THAT(Values(Concat({Slice(x_, 0, 1, 2), x_}, 0)), ElementsAre(4, 5, 6, 1, 2, 3, 4, 5, 6));
  EXPECT_THAT(Refusal([&] { Concat({x_, Transpose(x_)}, 0); }), HasSubstr("2x3 and 3x2"));
  EXPECT_THAT(Refusal([&] { Concat({x_, row_}, 1); }), HasSubstr("cannot be joined"));
}

TEST_F(IndexingTest, ConcatHasTheWidestTypeAndAConstantHasNone) {
  const Value half = Narrow(row_, ElementType::kF16);
  EXPECT_EQ(Concat({half, row_}, 0).type(), ElementType::kF32);
  EXPECT_EQ(Concat({Constant({1}, {0.1}), half}, 0).type(), ElementType::kF16);
}

TEST_F(IndexingTest, PadHasFourModes) {
  EXPECT_THAT(Values(Pad(row_, 0, 2, -1, 9)), ElementsAre(9, 9, 1, 2));
  EXPECT_THAT(Values(Pad(row_, 0, 2, 1, Padding::kEdge)), ElementsAre(1, 1, 1, 2, 3, 3));
  EXPECT_THAT(Values(Pad(row_, 0, 3, 2, Padding::kReflect)), ElementsAre(2, 3, 2, 1, 2, 3, 2, 1));
  EXPECT_THAT(Values(Pad(row_, 0, 4, 1, Padding::kWrap)), ElementsAre(3, 1, 2, 3, 1, 2, 3, 1));
  EXPECT_THAT(Values(Flip(x_, 0)), ElementsAre(4, 5, 6, 1, 2, 3));
  EXPECT_THAT(Refusal([&] { Pad(row_, 0, -2, -1); }), HasSubstr("cannot be padded by -2 and -1"));
  EXPECT_THAT(Refusal([&] { Pad(Iota(3), 0, 1, 1, 0.5); }), HasSubstr("s32 cannot be padded"));
  EXPECT_THAT(Refusal([&] { Remap(row_, 0, {3}); }), HasSubstr("position 3 is out of range"));
}

TEST_F(IndexingTest, GatherTakesElementsAndTakeSlices) {
  EXPECT_THAT(Values(Gather(x_, 1, Indices({2, 2}, {2, 0, -1, 1}))), ElementsAre(3, 1, 6, 5));
  EXPECT_THAT(Values(Gather(x_, 0, Indices({1, 3}, {1, 0, 1}))), ElementsAre(4, 2, 6));
  const Value taken = Take(x_, 0, Indices({2, 1}, {1, 1}));
  EXPECT_THAT(taken.shape(), ElementsAre(2, 1, 3));
  EXPECT_THAT(Values(taken), ElementsAre(4, 5, 6, 4, 5, 6));
  EXPECT_THAT(Ends(Take(row_, 0, Indices({}, {1}))), ElementsAre(Pair(2, 2)));
}

TEST_F(IndexingTest, AnIndexOutOfRangeIsNamed) {
  for (const int64_t index : {3, -4}) {
    const std::string message =
        "the index " + std::to_string(index) + " is out of range for an axis of 3";
    EXPECT_EQ(Refusal([&] { Values(Take(row_, 0, Indices({1}, {index}))); }), message);
    EXPECT_EQ(Refusal([&] { Values(ScatterAdd(row_, 0, Indices({1}, {index}), row_)); }), message);
  }
  EXPECT_THAT(Refusal([&] { Values(Take(row_, 0, 0.5)); }), HasSubstr("not a whole number"));
  EXPECT_THAT(Refusal([&] { Values(Take(row_, 0, kNan)); }), HasSubstr("out of range"));
}

TEST_F(IndexingTest, AnIndexInDoubtAdmitsEachElement) {
  const Value best = ArgMax(Given("scores", {3}, {7, 7, 0}), 0);
  EXPECT_THAT(Ends(Gather(row_, 0, best)), ElementsAre(Pair(1, 2)));
  const Value ten = Given("ten", {1}, {10});
  EXPECT_THAT(Ends(Scatter(row_, 0, best, ten)), ElementsAre(Pair(1, 10), Pair(2, 10), Pair(3, 3)));
  const std::vector<Interval> sums = Allowed(ScatterAdd(row_, 0, best, ten));
  EXPECT_TRUE(sums[0].Contains(1) && sums[0].Contains(11));
  EXPECT_TRUE(sums[1].Contains(2) && sums[1].Contains(12));
  EXPECT_FALSE(sums[2].Contains(13));
}

TEST_F(IndexingTest, OfUpdatesThatMeetAnyMayWin) {
  const Value updates = Given("updates", {3}, {7, 8, 9});
  EXPECT_THAT(Ends(Scatter(row_, 0, Indices({3}, {2, 0, 2}), updates)),
              ElementsAre(Pair(8, 8), Pair(2, 2), Pair(7, 9)));
}

TEST_F(IndexingTest, ScatterAddOfWholeNumbersIsExact) {
  EXPECT_THAT(
      Ends(ScatterAdd(x_, 0, Indices({2, 1}, {1, 1}), x_)),
      ElementsAre(Pair(1, 1), Pair(2, 2), Pair(3, 3), Pair(9, 9), Pair(12, 12), Pair(15, 15)));
  EXPECT_THAT(Refusal([&] { Scatter(x_, 0, Iota(1), Transpose(x_)); }), HasSubstr("do not fit"));
}

TEST_F(IndexingTest, ScatterAddAdmitsEachOrderAndNoLostUpdate) {
  const Value updates = Given("updates", {3}, {0x1p24, 1, 100});
  const Interval allowed = Allowed(ScatterAdd(row_, 0, Indices({1}, {0}), updates))[0];
  EXPECT_TRUE(allowed.Contains(1.0F + 0x1p24F + 1.0F + 100.0F));
  EXPECT_TRUE(allowed.Contains(1.0F + 1.0F + 100.0F + 0x1p24F));
  EXPECT_FALSE(allowed.Contains(0x1p24 + 2));
}

}  // namespace
}  // namespace opcert
