#include "generators/draw/reach.h"

#include <gmock/gmock.h>

#include <cmath>
#include <set>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/draw/schedule.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::Each;
using testing::IsSupersetOf;

// As many as `quick` has.
std::vector<Case> Swept(const CaseKind& kind, uint64_t seed = 0) {
  std::vector<Case> cases;
  for (int64_t block = 0; block < 8; ++block) {
    for (Case& test : ScheduleBlock({.kind = &kind, .seed = seed}, block)) {
      cases.push_back(std::move(test));
    }
  }
  return cases;
}

std::set<int64_t> Numbers(const std::vector<Case>& cases, std::string_view key, size_t place = 0) {
  std::set<int64_t> numbers;
  for (const Case& test : cases) numbers.insert(test.params.Ints(key).at(place));
  return numbers;
}

TEST(Reach, EveryOpHasLargeCasesThatRunManyTimesAndStillFit) {
  for (const CaseKind& kind : AllCaseKinds()) {
    int64_t large_runs = 0;
    int64_t longest = 0;
    for (Case& test : Swept(kind)) {
      const Signature signature = test.Describe();
      ASSERT_TRUE(Runnable(test) && FitsPlainSweep(signature)) << CaseLine(test);
      if (signature.InputElements() >= 65'536) large_runs += test.params.Int("repeat");
      longest = std::max(longest, std::ranges::max(signature.inputs[0].shape));
      longest = std::max(longest, signature.reduction);
    }
    EXPECT_GE(large_runs, 40) << kind.op->name;
    EXPECT_GE(longest, 30'000) << kind.op->name;
  }
}

TEST(Reach, AttentionHasTheHeadsAndContextsOfModels) {
  const std::vector<Case> cases = Swept(FindCaseKind("attention"));
  EXPECT_THAT(Numbers(cases, "x", 3),
              IsSupersetOf({32, 40, 64, 72, 80, 96, 112, 128, 160, 192, 256, 512, 576}));
  EXPECT_THAT(Numbers(cases, "x", 1), Contains(testing::Ge(32)));
  int64_t prompts = 0;
  std::vector<int64_t> caches;
  for (const Case& test : cases) {
    const Shape& x = test.params.Ints("x");
    const int64_t keys = test.Describe().reduction;
    if (x[3] < 64) continue;
    prompts += x[2] > 128 && keys > 128 ? 1 : 0;
    if (keys > 512) caches.push_back(keys);
  }
  EXPECT_GE(prompts, 12);
  EXPECT_GE(caches.size(), 25);
  EXPECT_THAT(caches, Contains(testing::Ge(32'768)).Times(testing::Ge(4)));
}

TEST(Reach, ProductsTakeEveryCountOfBlocksAndAreLargeOnEveryAxis) {
  std::set<int64_t> blocks_left_over;
  int64_t large_runs = 0;
  const std::vector<Case> cases = Swept(FindCaseKind("fully_connected"));
  for (const Case& test : cases) {
    const int64_t terms = test.Describe().reduction;
    if (test.params.Int("block") == 32 && terms % 32 == 0) blocks_left_over.insert(terms / 32 % 8);
    if (std::min({test.params.Ints("x")[0], test.params.Int("oc"), terms}) >= 256) {
      large_runs += test.params.Int("repeat");
    }
  }
  EXPECT_EQ(blocks_left_over.size(), 8);
  EXPECT_GE(large_runs, 24);
  EXPECT_THAT(Numbers(cases, "block"), IsSupersetOf({16, 32, 64, 128, 256}));
  EXPECT_THAT(Numbers(cases, "repeat"), Contains(testing::Ge(30)));
}

TEST(Reach, ConvolutionsHaveTheWindowsOfModels) {
  std::vector<Case> cases = Swept(FindCaseKind("conv2d"));
  std::ranges::move(Swept(FindCaseKind("conv2d"), 1), std::back_inserter(cases));
  EXPECT_THAT(Numbers(cases, "k", 1), IsSupersetOf({11, 14, 16, 31}));
  EXPECT_THAT(Numbers(cases, "dilation", 1), IsSupersetOf({12, 24, 36}));
}

std::vector<int64_t> NonfinitePlaces(const std::string& line) {
  const Case test = ParseCase(line);
  const std::vector<double> values = MakeInputs(test, test.Describe()).tensors[0].values;
  std::vector<int64_t> places;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (!std::isfinite(values[i])) places.push_back(i);
  }
  return places;
}

TEST(Reach, SpecialValuesCanBeKeptToOneEndOfOneAxis) {
  EXPECT_THAT(NonfinitePlaces("softmax x=1030 special=nan special_at=tail"),
              testing::ElementsAre(1029));
  EXPECT_THAT(NonfinitePlaces("softmax x=1 special=inf special_at=head"), testing::ElementsAre(0));
  std::set<bool> axes;
  for (int seed = 0; seed < 10; ++seed) {
    const std::vector<int64_t> places =
        NonfinitePlaces("softmax x=50x70 special=inf special_at=tail seed=" + std::to_string(seed));
    const bool last_rows = places.front() >= int64_t{46} * 70;
    axes.insert(last_rows);
    EXPECT_GE(places.size(), 3);
    EXPECT_THAT(places, Each(testing::Truly([&](int64_t i) { return last_rows || i % 70 >= 66; })));
  }
  EXPECT_EQ(axes.size(), 2);
  EXPECT_THROW(ParseCase("softmax x=3 special_at=tail"), InputError);
}

}  // namespace
}  // namespace opcert
