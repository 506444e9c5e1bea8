#include "generators/shrink/shrink.h"

#include <gmock/gmock.h>

#include "generators/case/case_line.h"

namespace opcert {
namespace {

struct Shrunk {
  std::string line;
  int64_t large_checks = 0;  // Of cases with at least a quarter of the result's work.
};

Shrunk ShrinkCounting(const std::string& line, const std::function<bool(const Case&)>& fails) {
  std::vector<int64_t> work;
  const auto counted = [&](const Case& test) {
    work.push_back(test.Describe().work);
    return fails(test);
  };
  const Case least = Shrink(ParseCase(line), counted, 4000, false);
  const auto large = [&](int64_t of) { return 4 * of >= least.Describe().work; };
  return {CaseLine(least), std::ranges::count_if(work, large)};
}

TEST(Shrinking, FindsAFarThresholdInFewChecks) {
  const Shrunk channels = ShrinkCounting("fully_connected x=2x3 oc=150001 act=relu",
                                         [](const Case& c) { return c.params.Int("oc") > 65536; });
  EXPECT_EQ(channels.line, "fully_connected x=1x1 oc=65537");
  EXPECT_LT(channels.large_checks, 100);
  const Shrunk axis = ShrinkCounting("softmax_backward x=2x131075", [](const Case& c) {
    return c.params.Ints("x").back() > 100'000;
  });
  EXPECT_EQ(axis.line, "softmax_backward x=100001");
  EXPECT_LT(axis.large_checks, 100);
}

TEST(Shrinking, DoesNotWalkDownALongSizeOfALibraryOp) {
  const Shrunk filters = ShrinkCounting("conv1d x=1x2x1 oc=70001 groups=1 k=1",
                                        [](const Case& c) { return c.params.Int("oc") > 65536; });
  EXPECT_EQ(filters.line, "conv1d x=1x1x1 oc=65537 groups=1 k=1");
  EXPECT_LT(filters.large_checks, 100);
}

TEST(Shrinking, KeepsARemainderAboveAThreshold) {
  const auto fails = [](const Case& c) {
    const int64_t terms = c.params.Ints("x").back();
    return terms > 2048 && terms % 128 == 64;
  };
  EXPECT_EQ(ShrinkCounting("rms_norm x=3x10944", fails).line, "rms_norm x=2112");
}

TEST(Shrinking, MovesALongSumOfWholeBlocksInBothOperands) {
  const auto fails = [](const Case& c) {
    const int64_t terms = c.Describe().reduction;
    return c.params.Has("block") && c.params.Int("block") == 32 && terms > 1000 &&
           terms % 128 == 64;
  };
  EXPECT_THAT(ShrinkCounting("matmul x=2x10944 w=10944x3 wtype=s8 block=32", fails).line,
              testing::StartsWith("matmul x=1x1088 w=1088x1 "));
}

}  // namespace
}  // namespace opcert
