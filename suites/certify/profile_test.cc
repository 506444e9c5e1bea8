#include "suites/certify/profile.h"

#include <gtest/gtest.h>

#include <array>

#include "generators/case/case_line.h"

namespace opcert {
namespace {

TEST(Profile, AcceptsOnlyTheDeclarationsAndWordsThatItLists) {
  const Profile profile = LoadProfile("transformer@1");
  const Case test = ParseCase("softmax x=3");
  const CaseFields fields(test.Definition(), test.params);
  EXPECT_TRUE(profile.Accepts(fields, "softmax", "online"));
  EXPECT_FALSE(profile.Accepts(fields, "softmax", "a later word"));
  EXPECT_FALSE(profile.Accepts(fields, "a later name", "exact"));
  EXPECT_TRUE(profile.Accepts(fields, "accepts", "strides"));
}

TEST(Profile, OnlyNewerVersionsAcceptWhatEnginesDo) {
  const Profile released = LoadProfile("full@2");
  const Profile newer = LoadProfile("full@3");
  const Case test = ParseCase("attention type=bf16 x=1x1x1x1");
  const CaseFields fields(test.Definition(), test.params);
  for (const auto& [name, loose, usual] :
       std::vector<std::array<std::string, 3>>{{"intermediates.probabilities", "bf16", "exact"},
                                               {"intermediates.statistics", "bf16", "exact"},
                                               {"operand_rounding", "truncate", "nearest"},
                                               {"math", "fast", "precise"},
                                               {"transform", "fft", "none"},
                                               {"empty_rows", "nan", "zero"},
                                               {"activations", "int8", "exact"},
                                               {"activation_scale", "f16", "f32"}}) {
    EXPECT_TRUE(newer.Accepts(fields, name, loose)) << name;
    EXPECT_FALSE(released.Accepts(fields, name, loose)) << name;
    EXPECT_TRUE(released.Accepts(fields, name, usual)) << name;
  }
  EXPECT_FALSE(newer.Accepts(fields, "intermediates", "bf16"));
  EXPECT_FALSE(newer.Accepts(fields, "intermediates.probabilities", "f16"));
}

TEST(Profile, OnlyTf32AcceptsNarrowedF32Operands) {
  const Case test = ParseCase("conv2d x=1x1x1x1 oc=1 k=1");
  const CaseFields fields(test.Definition(), test.params);
  for (const std::string& label : ProfileLabels()) {
    EXPECT_EQ(LoadProfile(label).Accepts(fields, "operands", "tf32"), label.starts_with("tf32@"))
        << label;
  }
}

TEST(Profile, OnlyTheNewestVersionsLeaveOutDisputedCases) {
  const std::string pool = "maxpool2d x=1x1x1x3 k=1x2 stride=1x2 pad=valid ceil=1";
  for (const auto& [name, earlier, line] : std::vector<std::array<std::string, 3>>{
           {"f32", "f32@2", pool},
           {"half", "half@2", pool + " type=f16"},
           {"quantized", "quantized@2", pool + " type=u8"},
           {"tf32", "tf32@1", "conv_transpose2d x=1x1x1x2 oc=1 k=1 stride=2 pad=same"},
           {"full", "full@3", pool}}) {
    const Profile newest = LoadProfile(name);
    Case test = ParseCase(line);
    EXPECT_TRUE(LoadProfile(earlier).InScope(test)) << name;
    EXPECT_FALSE(newest.InScope(test)) << name;
    test.params.Reset("pad");
    EXPECT_TRUE(newest.InScope(test)) << name;
  }
}

TEST(Profile, LeavesOutAWordThatCameLater) {
  const Profile profile = LoadProfile("transformer@1");
  Case test = ParseCase("softmax x=3 data=peaked");
  EXPECT_TRUE(profile.InScope(test));
  test.params.SetWord("data", "a later pattern");
  EXPECT_FALSE(profile.InScope(test));
}

}  // namespace
}  // namespace opcert
