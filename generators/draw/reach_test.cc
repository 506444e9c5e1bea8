#include "generators/draw/reach.h"

#include <gmock/gmock.h>
#include <rapidcheck/Random.h>

#include <cmath>
#include <set>

#include "generators/case/case_line.h"
#include "generators/case/inputs.h"
#include "generators/draw/schedule.h"
#include "generators/draw/vast.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::Each;
using testing::IsSupersetOf;

// Those of `quick`, but for the vast ones, which have limits of their own.
std::vector<Case> Swept(const CaseKind& kind, uint64_t seed = 0) {
  std::vector<Case> cases;
  for (int64_t block = 0; block < 8; ++block) {
    int64_t index = block * kScheduleBlock;
    for (Case& test : ScheduleBlock({.kind = &kind, .seed = seed}, block)) {
      if (!IsVastPlace(index++)) cases.push_back(std::move(test));
    }
  }
  return cases;
}

// The few of them that are meant to be large, which are far cheaper to draw alone.
std::vector<Case> Reaching(const CaseKind& kind) {
  std::vector<Case> cases;
  rc::Random random(1);
  Dice dice(random);
  for (int64_t index = 0; index < 8 * kScheduleBlock; ++index) {
    const std::optional<Budget> budget = ReachAt(index, SweepMode::kPlain, dice);
    if (budget) cases.push_back(DrawCase(kind, SweepMode::kPlain, *budget, dice));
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
    for (Case& test : kind.spec ? Reaching(kind) : Swept(kind)) {
      const Signature signature = test.Describe();
      ASSERT_TRUE(Runnable(test) && FitsPlainSweep(signature)) << CaseLine(test);
      if (std::max(signature.InputElements(), signature.OutputElements()) >= 65'536)
        large_runs += test.params.Int("repeat");
      for (const TensorSpec& input : signature.inputs) {
        longest = std::max(longest, std::ranges::max(input.shape));
      }
      longest = std::max(longest, signature.reduction);
    }
    // Some ops of the library cost too much for each element to be drawn as large.
    EXPECT_GE(large_runs, kind.spec ? 4 : 40) << kind.op->name;
    EXPECT_GE(longest, kind.spec ? 2'048 : 30'000) << kind.op->name;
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
  EXPECT_GE(caches.size(), 18);
  EXPECT_THAT(caches, Contains(testing::Ge(32'768)).Times(testing::Ge(2)));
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

std::vector<double> InputOf(const std::string& line, std::string_view name) {
  const Case test = ParseCase(line);
  return MakeInputs(test, test.Describe())[name].All();
}

TEST(Reach, NeedlesLieAtBothEndsOfEveryRun) {
  for (const char* layer : {"layer_norm x=2x900", "avgpool2d x=1x2x30x30 k=30"}) {
    const std::vector<double> x = InputOf(std::string(layer) + " data=needles", "x");
    for (const size_t end : {0, 899, 900, 1799}) EXPECT_GE(x[end], 30) << layer;
    EXPECT_THAT(x, Contains(testing::Gt(1)).Times(8)) << layer;
  }
  const std::vector<double> key = InputOf("attention x=1x1x1x1 keys=900 data=needles", "key");
  EXPECT_THAT(key, Contains(0).Times(896));
  EXPECT_GT(std::min(key.front(), key.back()), 0);
}

TEST(Reach, MasksHaveTheFormsOfModels) {
  const auto mask = [](const std::string& keys) { return InputOf("attention " + keys, "mask"); };
  EXPECT_THAT(mask("x=1x1x2x1 keys=3 mask=add mask_data=slopes"),
              testing::ElementsAre(-0.5, 0, -0.5, -1, -0.5, 0));
  for (int seed = 0; seed < 10; ++seed) {
    const std::string row = "x=1x1x1x1 keys=99 seed=" + std::to_string(seed);
    const std::vector<double> padding = mask(row + " mask=bool mask_data=padding");
    EXPECT_TRUE(std::is_sorted(padding.begin(), padding.end()) ||
                std::is_sorted(padding.rbegin(), padding.rend()));
    EXPECT_THAT(padding, Contains(1));
    const std::vector<double> window = mask(row + " mask=bool mask_data=window");
    EXPECT_TRUE(std::is_sorted(window.begin(), window.end()) && window.front() < window.back());
    const std::vector<double> finite = mask(row + " type=f16 mask=add mask_data=finite");
    EXPECT_EQ(finite.front(), 0);
    EXPECT_THAT(finite, Each(testing::AnyOf(0, -10'000, -65'504)));
  }
  EXPECT_THROW(mask("x=1x1x1x1 mask_data=window"), InputError);
  EXPECT_THROW(mask("x=1x1x1x1 mask=bool mask_data=finite"), InputError);
}

}  // namespace
}  // namespace opcert
