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

// They leave the range of f16, weigh an infinity by zero, or round alike.
TEST(Campaign, RareProgramsPassToo) {
  for (const uint64_t index : {5570, 9181, 16183, 19088, 21695, 35634, 37457, 40112, 41649, 52573,
                               53506, 59166, 63245, 72347, 73529, 75471}) {
    EXPECT_THAT(CheckRandomProgram(0, index).alarms, testing::IsEmpty());
  }
}

}  // namespace
}  // namespace opcert::emulation
