#include "generators/draw/vast.h"

#include <gmock/gmock.h>
#include <rapidcheck/Random.h>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"

namespace opcert {
namespace {

bool HasVastInput(const Case& test) {
  return std::ranges::any_of(test.Describe().inputs, [](const TensorSpec& input) {
    return ElementCount(input.shape) > kVastElements;
  });
}

bool Anything(const Case& /*test*/) { return true; }

TEST(Vast, MostOpsGrowPastAMillionElementsAndAllStayAffordable) {
  rc::Random random(1);
  Dice dice(random);
  int64_t reached = 0;
  for (const CaseKind& kind : AllCaseKinds()) {
    bool any = false;
    for (int draw = 0; draw < 4; ++draw) {
      Case test = GrowVast(DrawCase(kind, SweepMode::kPlain, {4'000}, dice), Anything, dice);
      const Signature signature = test.Describe();
      ASSERT_TRUE(Runnable(test)) << CaseLine(test);
      EXPECT_LE(signature.InputElements() + signature.OutputElements(), 4'400'000);
      any = any || HasVastInput(test);
    }
    reached += any;
  }
  EXPECT_GE(100 * reached, 85 * std::ssize(AllCaseKinds()));
}

TEST(Vast, ASumCanHaveAMillionTermsAndKeepsItsOptions) {
  rc::Random random(1);
  Dice dice(random);
  const Case test = GrowVast(ParseCase("sum type=f16 x=7"), Anything, dice);
  EXPECT_GT(test.Describe().reduction, kVastElements);
  EXPECT_EQ(test.params.Word("type"), "f16");
}

TEST(Vast, GrowthKeepsToTheConstraints) {
  rc::Random random(1);
  Dice dice(random);
  const auto narrow = [](const Case& test) { return test.params.Ints("x")[1] == 64; };
  const Case test = GrowVast(ParseCase("relu x=3x64"), narrow, dice);
  EXPECT_TRUE(narrow(test) && HasVastInput(test)) << CaseLine(test);
}

TEST(Vast, ASweepHasOneInItsFirstTenth) {
  const std::vector<Case> cases = ScheduleBlock({.kind = &FindCaseKind("relu")}, 0, 200);
  EXPECT_EQ(std::ranges::count_if(cases, HasVastInput), 1);
}

}  // namespace
}  // namespace opcert
