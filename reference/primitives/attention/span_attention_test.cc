#include "reference/primitives/attention/span_attention.h"

#include <gmock/gmock.h>

#include "reference/primitives/movement/pages.h"
#include "reference/program/testing.h"
#include "reference/program/tiling.h"

namespace opcert {
namespace {

using enum ElementType;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;

// One query of 1 against keys that are its scores, with the values 10, 20 and 30.
class SpanAttentionTest : public testing::Test, public Workbench {
 protected:
  AttentionState Attend(const SpanAttentionOptions& options) const {
    return SpanAttention(query_, key_, value_, options);
  }

 private:
  Value query_ = Given("q", {1, 1, 1, 1}, {1});
  Value key_ = Given("k", {1, 1, 3, 1}, {0, 0, 100});
  Value value_ = Given("v", {1, 1, 3, 1}, {10, 20, 30});
};

TEST_F(SpanAttentionTest, AWindowCountsKeysBesideTheQuerysOwn) {
  SpanAttentionOptions options = {
      .first = 0.0, .length = 3, .position = 1, .before = 1, .after = 0};
  EXPECT_THAT(Values(Attend(options).output), ElementsAre(15));
  EXPECT_THAT(Values(Attend(options).log_sum), ElementsAre(DoubleNear(std::log(2), 1e-15)));
  options.before = 0;
  EXPECT_THAT(Values(Attend(options).output), ElementsAre(20));
}

TEST_F(SpanAttentionTest, TheCapComesBeforeTheSlope) {
  const AttentionState state =
      Attend({.first = 2, .length = 1, .position = 3, .cap = 2, .slope = 0.5});
  EXPECT_THAT(Values(state.log_sum), ElementsAre(0.5));
}

TEST_F(SpanAttentionTest, ASinkTakesWeightAndGivesNothing) {
  const AttentionState state = Attend({.first = 0.0, .length = 1, .position = 0.0, .sink = 0.0});
  EXPECT_THAT(Values(state.output), ElementsAre(5));
  EXPECT_TRUE(Allowed(state.output)[0].Contains(5 + 1e-6));
  EXPECT_FALSE(Allowed(state.output)[0].Contains(5.001));
  EXPECT_FALSE(Allowed(state.log_sum)[0].Contains(std::log(2) + 1e-4));
}

TEST_F(SpanAttentionTest, AQueryWithoutKeysIsHeldToZeroAndMinusInfinity) {
  const AttentionState state = Attend({.first = 3, .length = 0.0, .position = -1});
  declared.propagates_nonfinite = true;
  EXPECT_THAT(Ends(state.output), ElementsAre(std::pair(0, 0)));
  EXPECT_THAT(Ends(state.log_sum), ElementsAre(std::pair(-kInfinity, -kInfinity)));
  declared.empty_rows = EmptyRows::kNan;
  EXPECT_TRUE(Allowed(state.output)[0].Contains(kNan));
}

TEST_F(SpanAttentionTest, RefusesASequencePastTheKeys) {
  EXPECT_THAT(Refusal([&] { Values(Attend({.first = 2, .length = 2, .position = 0.0}).output); }),
              HasSubstr("a sequence of 2 keys from 2 on does not fit 3 keys"));
}

TEST(SpanAttention, AValueThatIsNotFiniteLeavesOtherColumnsChecked) {
  Workbench bench;
  const Value zeros = bench.Given("zeros", {1, 1, 2, 1}, {0, 0});
  const Value value = bench.Given("v", {1, 1, 2, 2}, {1, 2, kNan, 4});
  const std::vector<Interval> allowed = bench.Allowed(
      SpanAttention(zeros, zeros, value, {.first = 0.0, .length = 1, .position = 0.0}).output);
  EXPECT_TRUE(allowed[0].IsAnything());
  EXPECT_TRUE(allowed[1].Contains(2));
  EXPECT_FALSE(allowed[1].Contains(2.001));
}

TEST(Pages, ReadsNothingPastALength) {
  Workbench bench;
  const Value cache = bench.Given("cache", {3, 2, 1, 1}, {3, kNan, kNan, kNan, 1, 2});
  const Value table = bench.Given("table", {1, 3}, {2, 0, -1}, kS32);
  EXPECT_THAT(bench.Values(Pages(cache, table, bench.Given("three", {1}, {3}, kS32))),
              ElementsAre(1, 2, 3, 0, 0, 0));
  const auto refusal = [&](std::string_view name, double length) {
    return Refusal(
        [&] { bench.Values(Pages(cache, table, bench.Given(name, {1}, {length}, kS32))); });
  };
  EXPECT_THAT(refusal("five", 5), HasSubstr("the page -1 is out of range"));
  EXPECT_THAT(refusal("seven", 7), HasSubstr("the length 7 is not from 0 to the 6"));
}

TEST(Pages, DecodingHoldsOneHeadOfOneSequenceHoweverLargeTheCache) {
  const auto bytes = [](int64_t sequences) {
    const Value table = Input("table", kS32, {sequences, 2048});
    const Value lengths = Input("lengths", kS32, {sequences});
    const auto cached = [&](const char* name) {
      return Pages(Input(name, kBf16, {sequences * 2048, 16, 8, 128}), table, lengths);
    };
    const Value length = Reshape(lengths, {sequences, 1, 1, 1});
    const AttentionState state =
        SpanAttention(Input("q", kBf16, {sequences, 32, 1, 128}), cached("k"), cached("v"),
                      {.first = 0.0, .length = length, .position = length});
    return Tiling(state.output).Each().bytes;
  };
  EXPECT_LT(bytes(1), 150 << 20);
  EXPECT_LT(bytes(64), 150 << 20);
}

}  // namespace
}  // namespace opcert
