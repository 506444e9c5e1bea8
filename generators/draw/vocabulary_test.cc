#include "generators/draw/vocabulary.h"

#include <gmock/gmock.h>

#include "generators/case/case_line.h"
#include "generators/draw/schedule.h"
#include "generators/ops/common_draws.h"

namespace opcert {
namespace {

using testing::Contains;
using testing::HasSubstr;

// An edition that has every change to the real generators.
constexpr int64_t kLive = 1000;

std::vector<std::string> Lines(const CaseKind& kind, const Vocabulary* vocabulary) {
  std::vector<std::string> lines;
  for (const Case& test : ScheduleBlock({.kind = &kind, .vocabulary = vocabulary}, 0)) {
    lines.push_back(CaseLine(test));
  }
  return lines;
}

// The keys of views stay last.
void AddKey(const Key& key, CaseKind& kind) {
  kind.keys.insert(kind.keys.end() - std::ssize(kind.generator.views), key);
}

void AddWord(std::string_view name, const char* word, CaseKind& kind) {
  for (Key& key : kind.keys) {
    if (key.name == name) key.words.emplace_back(word);
  }
}

const OpGenerator& Softmax() { return FindCaseKind("softmax").generator; }

void DrawOldData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord("data", dice.WeightedWord("data", {{3, "uniform"}, {1, "peaked"}}));
  params.SetWord("type", dice.PickWord("type", {"f32", "f16"}));
}

void DrawGrownData(Dice& dice, const Signature& /*signature*/, Params& params) {
  params.SetWord("data", dice.WeightedWord("data", {{3, "uniform"}, {2, "needle"}, {1, "peaked"}}));
  params.SetWord("type", dice.PickWord("type", {"s8", "f32", "f16"}));
}

void DrawGrownKeys(Dice& dice, Budget budget, Params& params) {
  if (MayDraw(dice, params, "log")) params.SetInt("log", dice.Chance(50));
  Softmax().draw(dice, budget, params);
  if (dice.Since(kLive + 1) && dice.Chance(20)) {
    params.Set("x", Shape{31337});
    params.Reset("axis");
  }
}

void AddGrownFeatures(const Params& params, const Signature& signature, Features& features) {
  Softmax().features(params, signature, features);
  features.push_back({"odd seed", YesNo(params.Int("seed") % 2 != 0)});
}

TEST(Vocabulary, HidesEveryKindOfGrowthFromASweep) {
  CaseKind old = FindCaseKind("softmax");
  old.generator.draw_data = DrawOldData;
  const Vocabulary vocabulary = VocabularyOf(old, kLive);

  CaseKind grown = old;
  AddKey(FlagKey("log", false), grown);
  AddWord("data", "needle", grown);
  AddWord("type", "s8", grown);
  grown.generator.draw = DrawGrownKeys;
  grown.generator.draw_data = DrawGrownData;
  grown.generator.features = AddGrownFeatures;

  EXPECT_EQ(Lines(grown, &vocabulary), Lines(old, nullptr));
  const std::vector<std::string> live = Lines(grown, nullptr);
  for (const char* growth : {"data=needle", "type=s8", "log=1", "x=31337"}) {
    EXPECT_THAT(live, Contains(HasSubstr(growth)));
  }
  const Vocabulary next = VocabularyOf(grown, kLive + 1);
  EXPECT_EQ(Lines(grown, &next), live);
}

TEST(Vocabulary, HidesAKeyThatAnOpTakesOverFromAnother) {
  const CaseKind& old = FindCaseKind("matmul");
  const Vocabulary vocabulary = VocabularyOf(old, 1);
  CaseKind grown = old;
  AddKey(WordKey("act", {"none", "relu", "relu6"}), grown);
  EXPECT_EQ(Lines(grown, &vocabulary), Lines(old, &vocabulary));
  EXPECT_THAT(Lines(grown, nullptr), Contains(HasSubstr("act=relu")));
}

TEST(Vocabulary, AdmitsOnlyListedKeysAndWords) {
  Vocabulary vocabulary;
  for (const char* term : {"x", "type=f32,f16"}) vocabulary.keys.Add(term);
  EXPECT_TRUE(vocabulary.Admits(ParseCase("softmax x=3 type=f16").params));
  EXPECT_FALSE(vocabulary.Admits(ParseCase("softmax x=3 type=bf16").params));
  EXPECT_FALSE(vocabulary.Admits(ParseCase("softmax x=3 axis=0").params));
}

}  // namespace
}  // namespace opcert
