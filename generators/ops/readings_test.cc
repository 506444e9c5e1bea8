#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/conditions/condition.h"
#include "generators/draw/schedule.h"
#include "reference/judge/expectation.h"

namespace opcert {
namespace {

using testing::ElementsAre;

constexpr double kAny = -999;

// The output, with kAny where every value is right.
std::vector<double> Wanted(const std::string& line) {
  const Case test = ParseCase(line);
  const Signature signature = test.Describe();
  const Inputs inputs = MakeInputs(test, signature);
  const Expectation expectation(Define(test.Definition(), test.params, signature), inputs);
  const std::vector<Interval> allowed = expectation.Allow({})[0].allowed;
  std::vector<double> values;
  values.reserve(allowed.size());
  for (size_t i = 0; i < allowed.size(); ++i) {
    values.push_back(allowed[i].IsAnything() ? kAny : expectation.Values()[0][i]);
  }
  return values;
}

bool Holds(const std::string& condition, const Case& test) {
  return ParseCondition(condition, FieldKeys({test.kind}))({test.Definition(), test.params});
}

TEST(Readings, TheTextIgnoresCeilUnderValid) {
  const std::string line = "maxpool2d x=1x1x1x3 k=1x2 stride=1x2 ceil=1 values.x=1,2,3";
  EXPECT_THAT(Wanted(line + " pad=valid"), ElementsAre(2, 3));
  for (const char* reading : {" reading=opset21", " reading=opset22"}) {
    EXPECT_THAT(Wanted(line + " pad=valid" + reading), ElementsAre(2));
    EXPECT_THAT(Wanted(line + reading), ElementsAre(2, 3));
  }
}

TEST(Readings, OnlyOpset21KeepsAWindowThatStartsPastTheInput) {
  for (const std::string op : {"maxpool2d", "avgpool2d"}) {
    for (const char* type : {" type=f32", " type=f16", " type=u8"}) {
      const std::string line = op + type + " x=1x1x1x4 k=1 stride=2 ceil=1 values.x=1,2,3,4";
      EXPECT_THAT(Wanted(line), ElementsAre(1, 3));
      EXPECT_THAT(Wanted(line + " reading=opset22"), ElementsAre(1, 3));
      EXPECT_THAT(Wanted(line + " reading=opset21"), ElementsAre(1, 3, kAny));
      EXPECT_THAT(Wanted(line + " reading=opset21 pad=same"), ElementsAre(1, 3));
    }
  }
  EXPECT_THAT(Wanted("maxpool2d x=1x1x2x3 k=1x2 stride=2 pad=0,1,0,1 ceil=1 reading=opset21 "
                     "values.x=1,2,3,4,5,6"),
              ElementsAre(1, 3, kAny, kAny, kAny, kAny));
}

// The values are those of ONNX's reference evaluator.
TEST(Readings, SameLengthensATransposedConvolutionAtBothEnds) {
  const std::string line =
      "conv_transpose2d x=1x1x1x2 oc=1 k=1 stride=1x4 values.x=1,2 values.w=1 values.bias=10";
  EXPECT_THAT(Wanted(line + " pad=same_upper"), ElementsAre(11, 10, 10, 10, 12));
  EXPECT_THAT(Wanted(line + " pad=same_upper reading=opset21"),
              ElementsAre(10, 10, 11, 10, 10, 10, 12, 10));
  EXPECT_THAT(Wanted(line + " pad=same_lower reading=opset22"),
              ElementsAre(10, 11, 10, 10, 10, 12, 10, 10));
}

TEST(Readings, ACaseIsDisputedIfEitherRunHasTwoSizes) {
  const std::string pool = "maxpool2d k=1 stride=1x2 ceil=1 x=1x1x1x";
  const std::string spread = "conv_transpose2d x=1x1x1x2 oc=1 k=1 stride=1x2 pad=";
  for (const std::string& line :
       {pool + "2", pool + "2 reading=opset21", pool + "3 then_x=1x1x1x4", spread + "same"}) {
    EXPECT_TRUE(Holds("disputed", ParseCase(line))) << line;
  }
  for (const std::string& line : {pool + "3", pool + "3 reading=opset21", pool + "2 pad=same",
                                  spread + "valid", spread + "same output_padding=0x1"}) {
    EXPECT_FALSE(Holds("disputed", ParseCase(line))) << line;
  }
}

TEST(Readings, AQuickSweepReachesEachSideOfEachDifference) {
  using Sides = std::vector<std::string>;
  const Sides pools = {"pad_mode == valid and reading", "pad_mode == valid and not reading",
                       "pad_mode == explicit and reading == opset21",
                       "pad_mode == explicit and reading == opset22",
                       "pad_mode == explicit and not reading"};
  const Sides spreads = {"pad < 0 and pad_mode == same_upper", "pad < 0 and pad_mode == same_lower",
                         "not reading"};
  for (const auto& [op, sides] : std::vector<std::pair<std::string, Sides>>{
           {"maxpool2d", pools}, {"avgpool2d", pools}, {"conv_transpose2d", spreads}}) {
    const CaseKind& kind = FindCaseKind(op);
    std::vector<Case> cases;
    for (int64_t block = 0; block < 8; ++block) {
      for (Case& test : ScheduleBlock({.kind = &kind}, block)) cases.push_back(std::move(test));
    }
    for (const std::string& side : sides) {
      const Condition holds = ParseCondition("disputed and " + side, FieldKeys({&kind}));
      const auto meets = [&](const Case& test) { return holds({test.Definition(), test.params}); };
      EXPECT_TRUE(std::ranges::any_of(cases, meets)) << op << ": " << side;
    }
  }
}

}  // namespace
}  // namespace opcert
