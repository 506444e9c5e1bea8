#include "suites/report/wording/sensitivity_text.h"

#include <gtest/gtest.h>

#include <limits>

namespace opcert {
namespace {

TEST(PlainSensitivity, NeverClaimsASmallerErrorThanWasMeasured) {
  const std::pair<double, std::string> parts[] = {{0.5, "2"},
                                                  {0.34, "2"},
                                                  {0.0078125, "120"},
                                                  {0.001, "1,000"},
                                                  {0.001001, "990"},
                                                  {2e-5, "50,000"},
                                                  {1e-6, "1 million"},
                                                  {5.96e-8, "16 million"},
                                                  {4e-10, "2.5 billion"},
                                                  {5e-324, "1 trillion"}};
  for (const auto& [error, words] : parts) {
    EXPECT_EQ(PlainSensitivityText({1, error}), "catches errors of 1 part in " + words);
  }
  EXPECT_EQ(PlainSensitivityText({1, 0.601}), "catches only errors of 0.61 times the value");
  EXPECT_EQ(PlainSensitivityText({1, 1}), "catches only errors of 1 times the value");
}

TEST(PlainSensitivity, SaysWhatWasNotChecked) {
  EXPECT_EQ(PlainSensitivityText({1, 0}), "the right output has no size to scale");
  EXPECT_EQ(PlainSensitivityText({1, std::numeric_limits<double>::infinity()}),
            "would not catch a wrongly scaled output");
  for (const auto& [checked, loose] : {std::pair(0.99999, "1"), {0.98, "2"}, {0.979, "3"}}) {
    EXPECT_EQ(PlainSensitivityText({checked, 0.1}),
              std::string("catches errors of 1 part in 10; up to ") + loose +
                  " in 100 elements got little or no check");
  }
}

}  // namespace
}  // namespace opcert
