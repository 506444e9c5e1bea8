#include "suites/certify/assess.h"

#include <gtest/gtest.h>

namespace opcert {
namespace {

const CheckRecord kPass;
const CheckRecord kUnsupported{.verdict = Verdict::kUnsupported};
const CheckRecord kInconclusive{.verdict = Verdict::kInconclusive};
const CheckRecord kFail{.verdict = Verdict::kFail};

// The rules that `count` cases with these results break. The second variant sums in f16.
std::string Broken(const std::vector<CheckRecord>& checks, int64_t count = 1,
                   const std::string& keys = "") {
  static const Profile kProfile = LoadProfile("full@1");
  Results results{{.variants = {{"plain"}, {"fast", "", {{"accumulator", "f16"}}}}}};
  for (int64_t i = 0; i < count; ++i) {
    results.cases.push_back({i, "conv2d x=1x1x2x2 oc=1 k=1 " + keys, checks});
  }
  std::string rules;
  for (const Refusal& refusal : Assess(kProfile, results, {}).refusals) rules += refusal.rule;
  return rules;
}

TEST(Assess, OneVariantMustPassAndNoneMayFail) {
  EXPECT_EQ(Broken({kPass, kUnsupported}), "");
  EXPECT_EQ(Broken({kPass, kFail}), "failed");
  EXPECT_EQ(Broken({kUnsupported, kUnsupported}), "unsupported");
  EXPECT_EQ(Broken({kUnsupported, kPass}), "declarations");
}

TEST(Assess, AnOptionalCaseMayBeUnsupportedButNotFail) {
  EXPECT_EQ(Broken({kUnsupported, kUnsupported}, 1, "layout=nc4hw4"), "");
  EXPECT_EQ(Broken({kFail, kUnsupported}, 1, "layout=nc4hw4"), "failed");
}

TEST(Assess, EveryRunOfAnOpMustDeclareAcceptably) {
  const Texts wide = {{"accumulator", "f32"}};
  EXPECT_EQ(Broken({kUnsupported, {.declared = {wide, wide}}}), "");
  EXPECT_EQ(Broken({kUnsupported, {.declared = {wide, {}}}}), "declarations");
  const CheckRecord rounds{.declared = {Texts{{"operands", "f16"}}}};
  EXPECT_EQ(Broken({rounds, kUnsupported}), "declarations");
  EXPECT_EQ(Broken({rounds, kUnsupported}, 1, "type=f16"), "");
}

TEST(Assess, InconclusiveCasesAreBounded) {
  EXPECT_EQ(Broken({kInconclusive, kUnsupported}, 50), "");
  EXPECT_EQ(Broken({kInconclusive, kUnsupported}, 51), "inconclusive");
  EXPECT_EQ(Broken({kUnsupported, kInconclusive}), "declarations");
}

TEST(Assess, ACaseThatDeclarationsMadeBlindIsRefused) {
  const CheckRecord blind{.verdict = Verdict::kInconclusive, .blind = true};
  EXPECT_EQ(Broken({blind, kUnsupported}), "blind");
  EXPECT_EQ(Broken({blind, {.declared = {Texts{{"accumulator", "f32"}}}}}), "");
}

// A failure here would void every certificate of that profile. Add a version instead.
TEST(Profile, ReleasedVersionsNeverChange) {
  const std::map<std::string, std::string> released = {
      {"f32@1", "f775e879730e def110ef7b2f"},
      {"full@1", "00739eff5fd5 def110ef7b2f"},
      {"full@2", "4a9f4b99de7b 48368531bcd0"},
      {"half@1", "aca3acbb0dbe def110ef7b2f"},
      {"quantized@1", "211de948fbf4 def110ef7b2f"},
      {"transformer@1", "4625a021a980 8759846de353"},
      {"f32@2", "5ede632a2341 def110ef7b2f"},
      {"full@3", "b15301f70e17 5d009ca6d159"},
      {"half@2", "495b96114d03 def110ef7b2f"},
      {"quantized@2", "1003d1704278 0ce08fa723d3"},
      {"tf32@1", "abb55445908f 5d009ca6d159"},
      {"transformer@2", "e7cff1015425 d7cb9c16d4aa"},
      {"elementwise@1", "80bafd7f4441 5c44a14ceed1"},
      {"llm@1", "2f8a46e66a5f 5c44a14ceed1"},
      {"training@1", "ac469ea64722 5c44a14ceed1"},
      {"f32@3", "d55e93411d19 def110ef7b2f"},
      {"full@4", "f3ae80eb12da 5d009ca6d159"},
      {"half@3", "f34f9a905274 def110ef7b2f"},
      {"quantized@3", "81d8a83c8eeb 0ce08fa723d3"},
      {"tf32@2", "224ff96f4034 5d009ca6d159"},
  };
  ASSERT_EQ(ProfileLabels().size(), released.size());
  for (const auto& [label, digests] : released) {
    const Profile profile = LoadProfile(label);
    EXPECT_EQ(profile.digest.substr(0, 12) + " " + profile.list_digest.substr(0, 12), digests)
        << label;
  }
}

}  // namespace
}  // namespace opcert
