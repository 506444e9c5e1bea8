// The suites that stand in for other engines' tests. docs/upstream-tests.md describes them.
#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/plan/suite.h"
#include "suites/runner/trial.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::ElementsAre;

std::vector<int64_t> CasesBySource(const Suite& suite) {
  std::vector<int64_t> counts;
  counts.reserve(suite.sources.size());
  for (const Source& source : suite.sources) counts.push_back(source.count);
  return counts;
}

std::vector<Case> GoldenCases(const std::string& suite) {
  const Source listed = LoadSuite(suite, {}).sources.at(0);
  std::vector<Case> cases = listed.cases(0, listed.count);
  std::erase_if(cases, [](const Case& test) { return !test.values.contains("y"); });
  return cases;
}

// Returns the number of values that it compared.
int64_t ExpectOracleGivesGoldenValues(const Case& test) {
  Trial trial(test);
  Stage& stage = trial.stages.front();
  const std::vector<double>& golden = test.values.at("y");
  const std::span<const double> oracle = stage.Expected().Values()[0];
  int64_t compared = 0;
  for (size_t i = 0; i < oracle.size(); ++i) {
    const double given = golden[i % golden.size()];
    if (std::isnan(given)) continue;
    EXPECT_EQ(RoundTo(stage.signature.outputs[0].type, oracle[i]), given) << CaseLine(test);
    ++compared;
  }
  return compared;
}

TEST(UpstreamSuites, MnnHoldsEveryConfiguration) {
  const Suite suite = LoadSuite("mnn", {});
  EXPECT_THAT(suite.notes,
              Contains("mnn, depthwise_conv: 17664 points, of which 4908 fail a condition and 828 "
                       "are invalid; 11928 kept"));
  EXPECT_THAT(CasesBySource(suite),
              ElementsAre(6800 * 22, 5 * 14, 5 * 2, 11928 * 6, 2, 1, 7168 * 3));
}

TEST(UpstreamSuites, TheOthersHoldEveryConfiguration) {
  EXPECT_THAT(CasesBySource(LoadSuite("tim-vx", {})), ElementsAre(16));
  EXPECT_THAT(CasesBySource(LoadSuite("mace", {})), ElementsAre(15, 16, 8, 4, 8, 22, 8, 8, 22, 3));
  EXPECT_THAT(CasesBySource(LoadSuite("ncnn", {})), ElementsAre(19, 48 * 6));
}

TEST(UpstreamSuites, TheOracleGivesEveryGoldenValueExactly) {
  for (const auto& [suite, count] : {std::pair{"tim-vx", 16}, {"mace", 15}, {"ncnn", 3}}) {
    const std::vector<Case> cases = GoldenCases(suite);
    EXPECT_EQ(std::ssize(cases), count) << suite;
    for (const Case& test : cases) EXPECT_GT(ExpectOracleGivesGoldenValues(test), 0);
  }
}

TEST(UpstreamSuites, BackendsAreHeldToTimVxValuesExactly) {
  for (const Case& test : GoldenCases("tim-vx")) {
    Trial trial(test);
    const Tolerance& tolerance = trial.stages.front().Allow({}).tolerances[0];
    const std::vector<double>& golden = test.values.at("y");
    for (size_t i = 0; i < golden.size(); ++i) {
      if (std::isnan(golden[i])) continue;
      EXPECT_EQ(tolerance.allowed[i].low, golden[i]) << CaseLine(test);
      EXPECT_EQ(tolerance.allowed[i].high, golden[i]) << CaseLine(test);
    }
  }
}

TEST(UpstreamSuites, AWrongGoldenValueIsAnError) {
  Case test = GoldenCases("tim-vx").back();
  ++test.values.at("y").back();
  Trial trial(test);
  EXPECT_THROW(trial.stages.front().Allow({}), InputError);
}

}  // namespace
}  // namespace opcert
