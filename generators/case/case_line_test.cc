#include "generators/case/case_line.h"

#include <gmock/gmock.h>

#include "generators/case/inputs.h"
#include "generators/case/testing.h"
#include "generators/data/random.h"
#include "generators/draw/schedule.h"
#include "generators/shrink/shrink.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using testing::HasSubstr;

std::string Complaint(std::string_view line) {
  try {
    ParseCase(line);
  } catch (const InputError& error) {
    return error.what();
  }
  return "accepted";
}

TEST(CaseLine, PrintsCanonically) {
  EXPECT_EQ(
      CaseLine(ParseCase("CONV2D\tPad=SAME k=3\u00A0OC=4  x=1X3x8x8 stride=1 type=f32 # note\r\n")),
      "conv2d x=1x3x8x8 oc=4 k=3x3 pad=same_upper");
}

TEST(CaseLine, NamesTheCauseAndTheFix) {
  const std::pair<const char*, const char*> cases[] = {
      {"conv2d x=1x8x5x5 oc=3 k=1 strides=2", "unknown key 'strides'; did you mean 'stride'?"},
      {"conv2d x=1x8x5x5 oc=3 k=1 groups=3", "groups=3 does not divide 8 channels"},
      {"conv x=1", "unknown op 'conv'"},
      {"conv2d x=1x8x5x5 k=1", "needs the key oc"},
      {"conv2d x=1x8x5 oc=1 k=1", "has 3 axes"},
      {"conv2d x=1x1x2x2 oc=1 k=3", "the padded input has only 2"},
      {"conv2d x=1x1x2x2 oc=1 k=1 pad=1,2", "4 whole numbers"},
      {"conv2d x=1x1x2x2 oc=1 k=1 k=1", "given twice"},
      {"conv2d x=1x1x2x2 oc=1 k=1 expect=invalid", "breaks no rule"},
      {"softmax x=99999999999999999999", "out of range"},
      {"softmax x=2000000000x2000000000x2000000000", "too large"},
      {"softmax x=3 values.x=1,2", "has 2 values"},
      {"dequantize x=2 values.x=1,256", "u8 cannot hold"},
      {"dequantize x=2 xscale=0", "must be positive"},
      {"fully_connected x=1x4 oc=2 then_x=1x5", "reshape the constant w"},
  };
  for (const auto& [line, complaint] : cases) EXPECT_THAT(Complaint(line), HasSubstr(complaint));
}

TEST(CaseLine, GeneratedCasesAreRunnableAndReadBack) {
  for (const CaseKind& kind : AllCaseKinds()) {
    for (const char* mode : {"plain", "special", "stress", "invalid"}) {
      for (const Case& test : ScheduleBlock({&kind, ParseSweepMode(mode), 1, "test"}, 0,
                                            ShareOf(kind, kScheduleBlock))) {
        ASSERT_EQ(ParseCase(CaseLine(test)), test) << CaseLine(test);
      }
    }
  }
}

TEST(Schedule, ACaseDependsOnItsSeedAndIndexAlone) {
  Sweep sweep = {&FindCaseKind("conv2d"), SweepMode::kPlain, 5, "test"};
  const Case tenth = ScheduleBlock(sweep, 3, 10).back();
  EXPECT_EQ(ScheduleBlock(sweep, 3)[9], tenth);
  ++sweep.seed;
  EXPECT_NE(ScheduleBlock(sweep, 3)[9], tenth);
}

TEST(Random, IsSplitMix64) {
  // The first output of the published generator for the state 0.
  EXPECT_EQ(Mix(0x9E3779B97F4A7C15), 0xE220A8397B1DCDAF);
}

TEST(Shrink, KeepsARemainderAndMovesGroupsWithChannels) {
  const auto fails = [](const Case& test) {
    const int64_t groups = test.params.Int("groups");
    return groups > 1 && test.params.Int("oc") / groups % 4 == 3;
  };
  const Case start =
      ParseCase("conv2d type=f16 x=2x30x19x17 oc=95 k=3x5 stride=2 pad=same groups=5");
  EXPECT_EQ(CaseLine(Shrink(start, fails, 2000, false)), "conv2d x=1x2x1x1 oc=6 k=1x1 groups=2");
}

TEST(Shrink, EndsOnACaseThatHoldsANan) {
  const auto holds_nan = [](const Case& test) {
    const Inputs inputs = MakeInputs(test, test.Describe());
    return std::ranges::any_of(inputs["x"].values, [](double value) { return std::isnan(value); });
  };
  const Case shrunk = Shrink(ParseCase("maxpool2d x=1x2x3x3 k=1 special=nan"), holds_nan, 2000);
  EXPECT_EQ(CaseLine(shrunk), "maxpool2d x=1x1x1x1 k=1x1 values.x=nan");
}

TEST(Shrink, AnInvalidCaseKeepsItsBrokenRule) {
  const Case start = ParseCase("conv2d x=2x16x9x9 oc=12 k=3 groups=3 expect=invalid");
  const Case shrunk = Shrink(
      start, [](const Case&) { return true; }, 2000);
  EXPECT_EQ(shrunk.Describe().broken_rule, start.Describe().broken_rule);
  EXPECT_EQ(shrunk.params.Ints("x"), Shape({1, 1, 1, 1}));
}

}  // namespace
}  // namespace opcert
