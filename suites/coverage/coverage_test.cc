#include "suites/coverage/coverage.h"

#include <gmock/gmock.h>

#include <set>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "reference/input_error.h"
#include "suites/report/formats/json_report.h"
#include "suites/report/html/report_page.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using Check = CoverageRecorder::Check;

constexpr int64_t kSmallReference = 2000;

void Record(CoverageRecorder& recorder, const Case& test, std::string_view implementation = "") {
  recorder.Add(test, std::array{Check{"mine", implementation}});
}

std::vector<Case> Generated(std::string_view op, int64_t count = kScheduleBlock) {
  return ScheduleBlock({&FindCaseKind(op)}, 0, count);
}

TEST(CoverageSet, ThreePairsAreNotATriple) {
  CoverageSet set;
  for (const FeatureIds& pair : {FeatureIds{0, 1}, {1, 200}, {200, 0}}) set.Add(pair);
  EXPECT_EQ(set.Count(), (Combinations{3, 3, 0}));
  set.Add(FeatureIds{200, 0, 1});
  EXPECT_EQ(set.Count(), (Combinations{3, 3, 1}));
}

TEST(CoverageSet, ReachableCombinationsHaveEveryPartMet) {
  CoverageSet feasible;
  feasible.Add(FeatureIds{0, 1, 2, 3});
  CoverageSet met;
  met.Add(FeatureIds{0, 1});
  met.Add(FeatureIds{1, 2});
  EXPECT_EQ(feasible.CountReachableFrom(met), (Combinations{4, 3, 0}));
  met.Add(FeatureIds{0, 2});
  EXPECT_EQ(feasible.CountReachableFrom(met), (Combinations{4, 3, 1}));
}

TEST(Coverage, CountsAgreeWithPlainSets) {
  CoverageRecorder recorder;
  std::set<std::set<std::string>> plain;
  for (const Case& test : Generated("maxpool2d", 15)) {
    Record(recorder, test);
    std::vector<std::string> all;
    for (const Feature& feature : FeaturesOf(test, test.Describe())) {
      all.emplace_back(feature.dimension).append("=").append(feature.level);
    }
    for (size_t a = 0; a < all.size(); ++a) {
      for (size_t b = 0; b <= a; ++b) {
        for (size_t c = 0; c <= b; ++c) plain.insert({all[a], all[b], all[c]});
      }
    }
  }
  std::array<int64_t, 4> sizes{};
  for (const auto& combination : plain) ++sizes.at(combination.size());
  EXPECT_EQ(recorder.Finish({}).rows.at(0).exercised, (Combinations{sizes[1], sizes[2], sizes[3]}));
}

TEST(Coverage, HasARowForTheOpAndForEachImplementation) {
  CoverageRecorder recorder;
  Record(recorder, ParseCase("maxpool2d x=1x1x4x4 k=2 type=f16"), "half");
  Record(recorder, ParseCase("maxpool2d x=1x1x4x4 k=2"), "full");
  Record(recorder, ParseCase("maxpool2d x=1x1x4x4 k=2 type=u8"));
  Record(recorder, ParseCase("maxpool2d x=1x1x4x4 k=5 type=s8 expect=invalid"));
  const std::vector<CoverageRow> rows = recorder.Finish({}).rows;
  ASSERT_EQ(rows.size(), 3);
  EXPECT_EQ(rows[0].checks, 3);
  EXPECT_EQ(rows[0].exercised.features, rows[1].exercised.features + 2);
  EXPECT_EQ(rows[0].feasible, std::nullopt);
  EXPECT_EQ(rows[2].implementation, "half");
  EXPECT_THAT(rows[2].features, Contains("type=f16"));
  EXPECT_THAT(rows[2].features, Not(Contains("type=f32")));
}

TEST(Coverage, NamesTheSmallestGaps) {
  CoverageRecorder recorder;
  for (const Case& test : Generated("group_norm")) {
    const std::string_view type = test.params.Word("type");
    if (type == "bf16" || (type == "f16" && !test.params.Int("affine"))) continue;
    Record(recorder, test);
  }
  const Coverage coverage = recorder.Finish({kSmallReference});
  const CoverageRow& row = coverage.rows.at(0);
  EXPECT_THAT(row.missed, Contains(ElementsAre("type=bf16")));
  EXPECT_THAT(row.missed, Contains(ElementsAre("affine=0", "type=f16")));
  EXPECT_THAT(row.missed, Contains(Contains("type=bf16")).Times(1));
  EXPECT_THAT(CoverageText(coverage), HasSubstr("type=bf16"));
  EXPECT_THAT(CoverageSummary(coverage), Not(HasSubstr("100.0%")));
}

TEST(Coverage, ManyImplementationNamesShareOneRow) {
  CoverageRecorder recorder;
  const Case test = ParseCase("maxpool2d x=1x1x4x4 k=2");
  for (int i = 0; i < 1000; ++i) Record(recorder, test, std::to_string(i));
  const std::vector<CoverageRow> rows = recorder.Finish({}).rows;
  EXPECT_EQ(rows.size(), 66);
  EXPECT_EQ(rows[0].checks, 1000);
}

TEST(Coverage, ShardsMergeIntoTheWholeRunThroughJson) {
  CoverageRecorder whole;
  std::array<CoverageRecorder, 2> parts;
  size_t index = 0;
  for (const char* op : {"group_norm", "quantize"}) {
    for (const Case& test : Generated(op, 60)) {
      const std::string_view name = index % 3 == 0 ? "" : test.params.Word("layout");
      Record(whole, test, name);
      Record(parts[index++ % 2], test, name);
    }
  }
  std::vector<Report> shards;
  shards.reserve(parts.size());
  for (CoverageRecorder& part : parts) {
    shards.push_back(ParseReport(ReportJson({.coverage = part.Finish({.mergeable = true})})));
  }
  EXPECT_EQ(MergeCoverage(shards), whole.Finish({}));
  shards[0].coverage.rows[0].sets.pop_back();
  EXPECT_THROW(MergeCoverage(shards), InputError);
}

TEST(Coverage, GivesTheRangeOfEveryKey) {
  CoverageRecorder recorder;
  Record(recorder, ParseCase("attention x=1x2x3x64 keys=900 scale=0.5 type=f16"));
  Record(recorder, ParseCase("attention x=1x8x5x128 scale=0.125"));
  // No backend took this one, but it was drawn.
  recorder.Add(ParseCase("attention x=1x4x7x72"), {});
  Record(recorder, ParseCase("attention x=1x4x7x-5 expect=invalid"));
  Record(recorder, ParseCase("softmax x=3"));
  Record(recorder, ParseCase("softmax x=2x50257"));
  const Report report = ParseReport(ReportJson({.coverage = recorder.Finish({})}));
  const std::string text = CoverageText(report.coverage);
  for (const char* row : {"x +3 +1x4x5x72 +1 x 2..8 x 3..7 x 64..128\n", "keys +3 +7 +5..900\n",
                          "scale +2 +0.125 +0.125..0.5\n", "type +3 +f16 f32\n",
                          "special +0 +never set\n", "x +1 +3\n +x +1 +2 x 50257\n"}) {
    EXPECT_THAT(text, testing::ContainsRegex(row));
  }
  EXPECT_THAT(ReportHtml(report), HasSubstr("1 x 2..8 x 3..7 x 64..128"));
}

TEST(Coverage, ShardsWithDamagedRangesAreRefused) {
  CoverageRecorder recorder;
  Record(recorder, ParseCase("softmax x=3"));
  std::vector<Report> shards(2, {.coverage = recorder.Finish({.mergeable = true})});
  EXPECT_EQ(MergeCoverage(shards).ranges.at(0).cases, 2);
  for (KeyRange& range : shards[1].coverage.ranges) {
    if (!range.numbers.empty()) range.numbers[0].counts.clear();
  }
  EXPECT_THROW(MergeCoverage(shards), InputError);
}

// The tuned ops, and of the others the first of each family.
std::vector<const CaseKind*> Representatives() {
  std::vector<const CaseKind*> kinds;
  std::set<std::string_view> families;
  for (const CaseKind& kind : AllCaseKinds()) {
    if (!kind.spec || families.insert(kind.family).second) kinds.push_back(&kind);
  }
  return kinds;
}

TEST(Coverage, TheScheduleReachesMoreThanChance) {
  CoverageRecorder scheduled;
  CoverageRecorder by_chance;
  for (const CaseKind* kind : Representatives()) {
    for (const Case& test : Generated(kind->op->name)) Record(scheduled, test);
    DrawUnscheduled({kind}, kScheduleBlock, [&](const Case& test) {
      Record(by_chance, test);
      return true;
    });
  }
  const Coverage more = scheduled.Finish({});
  const Coverage less = by_chance.Finish({});
  for (size_t i = 0; i < Representatives().size(); ++i) {
    EXPECT_GT(more.rows.at(i).exercised.triples, less.rows.at(i).exercised.triples)
        << more.rows[i].op;
  }
}

TEST(Coverage, EveryOpHasRoomForItsFeatures) {
  CoverageRecorder recorder;
  for (const CaseKind& kind : AllCaseKinds()) Record(recorder, Generated(kind.op->name, 1)[0]);
  for (const CoverageRow& row : recorder.Finish({kSmallReference / 4}).rows) {
    EXPECT_LT(row.feasible.value_or(Combinations{kMaxFeatures}).features, kMaxFeatures * 3 / 4);
  }
}

}  // namespace
}  // namespace opcert
