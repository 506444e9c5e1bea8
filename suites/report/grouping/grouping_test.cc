// Grouping on causes alone, with no op and no backend.
#include <gmock/gmock.h>

#include <algorithm>

#include "suites/report/formats/json_report.h"
#include "suites/report/grouping/same_fault.h"
#include "suites/report/grouping/summary.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using enum Factor::Role;
using enum Factor::Necessity;

Factor Need(std::string key, Factor::Role role, std::string value, int64_t size = 0) {
  return {.key = std::move(key),
          .role = role,
          .value = std::move(value),
          .size = size,
          .given = true,
          .necessity = kNeeded,
          .stated = true};
}

Factor Number(std::string key, int64_t size) {
  return Need(std::move(key), kNumber, std::to_string(size), size);
}

// Rows and columns have one direction.
Factor Axis(int64_t axis, int64_t size) {
  Factor factor = Need("x", kExtent, std::to_string(size), size);
  factor.axis = axis;
  factor.direction = std::min<int64_t>(axis, 2);
  factor.noun = std::array{"batches", "channels", "rows", "columns"}[axis];
  return factor;
}

Factor Spare(Factor factor) {
  factor.necessity = kSpare;
  factor.stated = false;
  return factor;
}

// It is far off on every draw.
Cause Steady(std::vector<Factor> factors) {
  Cause cause{.line = "op",
              .symptom = Symptom::kGross,
              .wrong_outputs = 1,
              .draws = 12,
              .failed = 12,
              .far_off = 12,
              .factors = std::move(factors)};
  for (const Factor& f : cause.factors) cause.line += " " + f.key + f.noun + "=" + f.value;
  return cause;
}

Cause Slight(std::vector<Factor> factors) {
  Cause cause = Steady(std::move(factors));
  cause.symptom = Symptom::kSlight;
  cause.failed = 7;
  cause.far_off = 0;
  return cause;
}

FailureGroup GroupOf(std::vector<Cause> causes) {
  FailureGroup group{.backend = "b",
                     .variants = {"v"},
                     .kind = causes[0].kind,
                     .count = 1,
                     .shrunk = causes[0].line,
                     .original = causes[0].line + " seed=1",
                     .causes = std::move(causes)};
  Summarize(group);
  return group;
}

bool OneFault(const Cause& a, const Cause& b) {
  EXPECT_EQ(SameFault(a, b), SameFault(b, a));
  return SameFault(a, b);
}

TEST(SameFault, RowsAndColumnsAreAlikeButChannelsAreNot) {
  EXPECT_TRUE(OneFault(Steady({Axis(2, 9)}), Steady({Axis(3, 9)})));
  EXPECT_FALSE(OneFault(Steady({Axis(1, 9)}), Steady({Axis(3, 9)})));
}

TEST(SameFault, OtherTriggersAreOtherFaults) {
  EXPECT_FALSE(OneFault(Steady({Number("stride", 2)}), Steady({Number("groups", 3)})));
  EXPECT_TRUE(OneFault(Steady({Number("stride", 2)}), Steady({Number("stride", 3), Axis(3, 2)})));
}

TEST(SameFault, WhatIsNotNeededPartsNothing) {
  const Factor layout = Need("layout", kLayout, "nhwc");
  const Cause plain = Steady({Number("stride", 2)});
  EXPECT_FALSE(OneFault(plain, Steady({Number("stride", 2), layout})));
  EXPECT_TRUE(OneFault(plain, Steady({Number("stride", 2), Spare(layout)})));
}

TEST(SameFault, AValueThatCuresOneIsAnotherFault) {
  Factor relu = Need("act", kOption, "relu");
  const Cause relu6 = Steady({Need("act", kOption, "relu6")});
  EXPECT_TRUE(OneFault(Steady({relu}), relu6));
  relu.cures = {"relu6"};
  EXPECT_FALSE(OneFault(Steady({relu}), relu6));
}

TEST(SameFault, ASettingThatOnlyGivesRoomCuresNothing) {
  Factor unmasked = Spare(Need("causal", kOption, "none"));
  unmasked.given = false;
  unmasked.cures = {"top_left"};
  const Factor rerun = Need("rerun", kSecondRun, "1");
  EXPECT_TRUE(OneFault(Steady({rerun, unmasked}),
                       Steady({rerun, Spare(Need("causal", kOption, "top_left"))})));
}

TEST(SameFault, KeysThatSizeTheOutputInOneDirectionAreAlike) {
  Factor height = Number("oh", 3);
  Factor width = Number("ow", 3);
  EXPECT_FALSE(OneFault(Steady({height}), Steady({width})));
  height.noun = width.noun = "of the output";
  EXPECT_TRUE(OneFault(Steady({height}), Steady({width})));
  width.direction = 1;
  EXPECT_FALSE(OneFault(Steady({height}), Steady({width})));
}

TEST(SameFault, TypesOfTwoWidthsDifferUnlessOneCaseFailsInBoth) {
  Factor narrow = Need("type", kIntegerType, "s32", 32);
  const Cause wide = Steady({Need("type", kIntegerType, "s64", 64)});
  EXPECT_FALSE(OneFault(Steady({narrow}), wide));
  narrow.fails_with = {"s64"};
  EXPECT_TRUE(OneFault(Steady({narrow}), wide));
}

TEST(SameFault, AFaultOfEveryTypeDoesNotExplainOneOfASingleType) {
  Factor plain = Spare(Need("type", kFloatType, "f32", 32));
  plain.given = false;
  plain.fails_with = {"f16"};
  EXPECT_FALSE(OneFault(Slight({plain}), Slight({Need("type", kFloatType, "f16", 16)})));
}

TEST(SameFault, OneDeclarationThatMendsTwoGroupsJoinsThem) {
  FailureGroup a = GroupOf({Steady({Number("stride", 2)})});
  FailureGroup b = GroupOf({Steady({Number("groups", 3)})});
  a.precision.passes_with = {"store_rounding=truncate"};
  b.precision.passes_with = {"accumulator=f16"};
  EXPECT_FALSE(SameFault(a, b));
  b.precision = a.precision;
  EXPECT_TRUE(SameFault(a, b));
}

TEST(SameFault, FaultsInOtherOutputsDiffer) {
  const Cause first = Steady({Axis(1, 5)});
  Cause other = first;
  other.wrong_outputs = 2;
  EXPECT_FALSE(OneFault(first, other));
  other.wrong_outputs = 3;
  EXPECT_TRUE(OneFault(first, other));
}

TEST(SameFault, TheSizesOfASlightErrorAreChance) {
  EXPECT_TRUE(OneFault(Slight({Axis(1, 40)}), Slight({Axis(3, 7), Number("k", 3)})));
}

TEST(SameFault, ASlightErrorDoesNotExplainANanOnOtherData) {
  Cause nan = Slight({Axis(1, 4), Need("data", kData, "huge")});
  nan.symptom = Symptom::kNotFinite;
  nan.special_data = true;
  EXPECT_FALSE(OneFault(Slight({Axis(1, 4)}), nan));
}

TEST(SameFault, KindsJoinOnlyOnASharedTrigger) {
  const auto stray = [](Cause cause) {
    cause.kind = FailureKind::kMemory;
    cause.symptom = Symptom::kNone;
    return cause;
  };
  EXPECT_TRUE(OneFault(Steady({Axis(1, 5)}), stray(Steady({Axis(1, 5)}))));
  EXPECT_FALSE(OneFault(Steady({Axis(1, 5)}), stray(Steady({Number("stride", 2)}))));
  EXPECT_FALSE(OneFault(Steady({}), stray(Steady({}))));
}

TEST(SameFault, RunsThatDifferJoinAWrongSecondRunOnASharedTrigger) {
  const auto differing = [](Cause cause) {
    cause.kind = FailureKind::kNondeterministic;
    return cause;
  };
  const Factor rerun = Need("rerun", kSecondRun, "1");
  EXPECT_TRUE(OneFault(Steady({Axis(3, 33), rerun}), differing(Steady({Axis(3, 33)}))));
  EXPECT_FALSE(OneFault(Steady({Axis(3, 33), rerun}), Steady({Axis(3, 33)})));
  EXPECT_FALSE(OneFault(Steady({rerun}), differing(Steady({}))));
  const Factor reuse = Spare(Need("reuse", kAddress, "constants"));
  EXPECT_TRUE(OneFault(Steady({reuse}), differing(Steady({reuse}))));
}

TEST(SameFault, OneSpecialValueIsOneFaultWhateverLetsItShow) {
  const Factor subnormal = Need("special", kData, "subnormal");
  Factor no_bias = Need("bias", kOption, "0");
  no_bias.cures = {"1"};
  const Factor bias = {.key = "bias", .role = kOption, .value = "1"};
  EXPECT_TRUE(OneFault(Steady({subnormal, no_bias}), Steady({subnormal, bias})));
  EXPECT_FALSE(OneFault(Steady({subnormal, no_bias}), Steady({bias})));
}

TEST(SameFault, ATriggerCountsWhereValidityForcesIt) {
  Factor forced = Number("dilation", 6);
  forced.implied = true;
  const Cause dilated = Steady({Number("dilation", 2)});
  EXPECT_TRUE(OneFault(dilated, Steady({forced, Number("pad", 6)})));
  EXPECT_FALSE(OneFault(dilated, Steady({Number("pad", 6)})));
}

TEST(SameFault, OnASpecialRouteZerosAreAsWrongAsOtherNumbers) {
  const Factor layout = Need("layout", kLayout, "nhwc");
  const auto zeros = [](Cause cause) {
    cause.symptom = Symptom::kVanished;
    return cause;
  };
  const Factor stride = Number("stride", 2);
  EXPECT_TRUE(
      OneFault(Steady({layout, stride}), zeros(Steady({layout, stride, Number("pad", 3)}))));
  EXPECT_FALSE(OneFault(Steady({stride}), zeros(Steady({stride, Number("pad", 3)}))));
}

TEST(SameFault, ATypeThatMakesARareValueLikelierIsChance) {
  Factor narrow = Need("type", kFloatType, "f16", 16);
  narrow.necessity = kUnproven;
  const Cause plain = Slight({{.key = "type", .role = kFloatType, .value = "f32", .size = 32}});
  Cause rare = Slight({narrow});
  EXPECT_FALSE(OneFault(plain, rare));
  rare.failed = 2;
  EXPECT_TRUE(OneFault(plain, rare));
  rare.factors[0].role = kIntegerType;
  EXPECT_FALSE(OneFault(plain, rare));
  rare.factors[0].fails_with = {"bf16", "s8"};
  EXPECT_TRUE(OneFault(plain, rare));
}

TEST(SameFault, ACaseThatHasAllAFaultNeedsIsThatFaultOnOtherValues) {
  const auto not_finite = [](std::vector<Factor> factors) {
    Cause cause = Steady(std::move(factors));
    cause.symptom = Symptom::kNotFinite;
    return cause;
  };
  const Cause long_row = Slight({Axis(3, 1025)});
  const Factor wide = Need("data", kData, "wide");
  EXPECT_TRUE(OneFault(long_row, not_finite({Spare(Axis(3, 1384)), Spare(wide)})));
  EXPECT_FALSE(OneFault(long_row, not_finite({Spare(Axis(3, 1000)), Spare(wide)})));
  EXPECT_FALSE(OneFault(long_row, not_finite({Spare(Axis(3, 1384)), wide})));
  // Most cases have two columns, whatever their fault.
  EXPECT_FALSE(OneFault(Slight({Axis(3, 2)}), not_finite({Spare(Axis(3, 9)), Spare(wide)})));
  Cause untested = not_finite({Axis(3, 1384), wide});
  for (Factor& factor : untested.factors) factor.necessity = kUnproven;
  EXPECT_FALSE(OneFault(long_row, untested));
}

TEST(SameFault, OneViewOfTwoOperandsIsOneFault) {
  const Cause keys = Steady({Axis(0, 2), Need("view_key", kAddress, "padded")});
  const Factor values = Need("view_value", kAddress, "padded");
  EXPECT_TRUE(OneFault(keys, Steady({Axis(0, 2), values})));
  EXPECT_FALSE(OneFault(keys, Steady({Axis(0, 2), Need("view_value", kAddress, "far")})));
  EXPECT_FALSE(OneFault(keys, Steady({Axis(0, 2), values, Number("heads", 3)})));
  EXPECT_FALSE(OneFault(keys, Steady({Axis(0, 2), values, Need("layout", kLayout, "nhwc")})));
}

TEST(SameFault, GroupsOfOtherBackendsOrOpsDiffer) {
  const FailureGroup group = GroupOf({Steady({Axis(1, 5)})});
  FailureGroup other = group;
  EXPECT_TRUE(SameFault(group, other));
  other.backend = "c";
  EXPECT_FALSE(SameFault(group, other));
  other = group;
  other.shrunk.insert(0, "other_");
  EXPECT_FALSE(SameFault(group, other));
}

TEST(SameFault, AGroupWithoutCausesGoesByItsText) {
  const FailureGroup group = GroupOf({Steady({Number("stride", 2)})});
  FailureGroup old = {.backend = "b", .shrunk = "op x=9", .needs = {"stride=2"}};
  EXPECT_TRUE(SameFault(group, old));
  old.needs = {"groups=2"};
  EXPECT_FALSE(SameFault(group, old));
}

TEST(Summary, ANeedHoldsForEveryAlsoCase) {
  const Cause masked = Steady({Need("mask", kOption, "add"), Number("heads", 2)});
  EXPECT_THAT(GroupOf({masked}).needs, ElementsAre("mask=add", "heads=2"));
  const Cause bare = Steady({Number("heads", 3)});
  const FailureGroup both = GroupOf({masked, bare});
  EXPECT_THAT(both.also, ElementsAre(bare.line));
  EXPECT_THAT(both.needs, ElementsAre("heads=2|3"));
}

TEST(Summary, OnlyWhatWasProvenIsANeed) {
  Factor unproven = Number("stride", 2);
  unproven.necessity = kUnproven;
  unproven.stated = false;
  Factor forced = Axis(1, 4);
  forced.necessity = kForced;
  const FailureGroup group = GroupOf({Steady({Spare(Number("k", 3)), unproven, forced})});
  EXPECT_THAT(group.needs, IsEmpty());
  EXPECT_THAT(group.forced, ElementsAre("4 channels in x"));
}

TEST(Summary, APlaceThatAnAlsoCaseLacksIsQualified) {
  Cause rows = Steady({Axis(2, 9)});
  rows.where = "only the last row";
  Cause strided = Steady({Axis(2, 9), Number("stride", 2)});
  strided.where = rows.where;
  EXPECT_EQ(GroupOf({rows, strided}).where, rows.where);
  strided.where = "throughout the output";
  EXPECT_THAT(GroupOf({rows, strided}).where, testing::HasSubstr("not so in every"));
}

TEST(JoinGroups, KeepsEveryCheckAndTheWorstErrorInAnyOrder) {
  std::vector<FailureGroup> parts = {GroupOf({Steady({Number("groups", 3)})}),
                                     GroupOf({Steady({Number("stride", 2)})}),
                                     GroupOf({Steady({Number("stride", 3)})})};
  parts[1].worst_error = {0.001, "op small"};
  parts[2].worst_error = {0.9, "op large"};
  parts[2].count = 10;
  parts[2].variants = {"w"};
  do {
    std::vector<FailureGroup> joined = JoinGroups(parts);
    ASSERT_THAT(joined, SizeIs(2));
    const FailureGroup& strided = std::ranges::max(joined, {}, &FailureGroup::count);
    EXPECT_EQ(strided.count, 11);
    EXPECT_EQ(strided.worst_error.value().line, "op large");
    EXPECT_THAT(strided.variants, testing::UnorderedElementsAre("v", "w"));
  } while (std::ranges::next_permutation(parts, {}, &FailureGroup::shrunk).found);
}

TEST(JoinGroups, AGroupThatIsLikeTwoOthersJoinsThem) {
  const Cause strided = Steady({Number("stride", 2)});
  const Cause grouped = Steady({Number("groups", 3)});
  EXPECT_THAT(JoinGroups({GroupOf({strided}), GroupOf({grouped}), GroupOf({grouped, strided})}),
              SizeIs(1));
}

TEST(JoinGroups, AStrayAccessLeadsTheWrongValuesThatItExplains) {
  Cause stray = Steady({Axis(1, 5)});
  stray.kind = FailureKind::kMemory;
  stray.line += " guard=after";
  const auto joined = JoinGroups({GroupOf({Steady({Axis(1, 5)})}), GroupOf({stray})});
  ASSERT_THAT(joined, SizeIs(1));
  EXPECT_EQ(joined[0].kind, FailureKind::kMemory);
  EXPECT_EQ(joined[0].shrunk, stray.line);
}

TEST(JoinGroups, UnshrunkShardsGiveOneGroupAsARunDoes) {
  const auto unshrunk = [](const std::string& line) {
    return FailureGroup{.backend = "b", .count = 2, .shrunk = line, .original = line};
  };
  const auto joined = JoinGroups({unshrunk("op x=1"), unshrunk("op x=2"), unshrunk("other x=1")});
  ASSERT_THAT(joined, SizeIs(2));
  EXPECT_EQ(joined[0].count, 4);
}

TEST(JoinGroups, CausesSurviveAReport) {
  Factor relu = Need("act", kOption, "relu");
  relu.cures = {"none"};
  relu.fails_with = {"relu6"};
  FailureGroup group = GroupOf({Slight({relu, Axis(3, 7)})});
  group.worst_error = {HUGE_VAL, "op x=3", "got nan"};
  group.flaky = {8, 32};
  const FailureGroup read = JoinGroups(ParseReport(ReportJson({.failures = {group}})).failures)[0];
  EXPECT_EQ(read.causes.at(0).factors, group.causes[0].factors);
  EXPECT_THAT(read.needs, ElementsAre("act=relu|relu6", "7 columns in x"));
  EXPECT_EQ(read.worst_error.value().error, HUGE_VAL);
  EXPECT_EQ(read.flaky.value().tries, 32);
}

}  // namespace
}  // namespace opcert
