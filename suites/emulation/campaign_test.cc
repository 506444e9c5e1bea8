#include "suites/emulation/campaign.h"

#include <gmock/gmock.h>

namespace opcert::emulation {
namespace {

// The seeded short form of `opcert-detection programs`.
TEST(Campaign, RightKernelsPassAndFaultsFail) {
  Findings findings;
  for (uint64_t index = 0; index < 600; ++index) findings += CheckRandomProgram(0, index);
  EXPECT_THAT(findings.alarms, testing::IsEmpty());
  EXPECT_GT(findings.Total().conclusive, findings.Total().checks * 3 / 4);
  for (const char* fault : {"one primitive 2% off, f32", "one primitive 2% off, f16",
                            "a truncating store, f16", "a truncating store, bf16"}) {
    const Tally& tally = findings.faults[fault];
    EXPECT_GT(tally.failed, tally.checks / 2) << fault;
  }
}

}  // namespace
}  // namespace opcert::emulation
