#include "suites/certify/profile.h"

#include <gtest/gtest.h>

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

TEST(Profile, LeavesOutAWordThatCameLater) {
  const Profile profile = LoadProfile("transformer@1");
  Case test = ParseCase("softmax x=3 data=peaked");
  EXPECT_TRUE(profile.InScope(test));
  test.params.SetWord("data", "a later pattern");
  EXPECT_FALSE(profile.InScope(test));
}

}  // namespace
}  // namespace opcert
