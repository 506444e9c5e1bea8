#include "generators/draw/near.h"

#include <gtest/gtest.h>

#include <set>

#include "generators/case/case_line.h"

namespace opcert {
namespace {

TEST(Near, StaysValidAndCloseAndMovesTiedSizesTogether) {
  const Case centre = ParseCase("conv2d x=1x96x14x14 oc=96 k=3 pad=1 groups=96 act=relu6");
  std::set<int64_t> channels;
  for (int64_t index = 0; index < 200; ++index) {
    Case test = DrawNear(centre, 0, index);
    ASSERT_TRUE(Runnable(test)) << CaseLine(test);
    EXPECT_EQ(test.params.Word("act"), "relu6");
    EXPECT_NEAR(test.params.Ints("x")[1], 96, 12);
    channels.insert(test.params.Ints("x")[1]);
  }
  EXPECT_GE(channels.size(), 4);
}

TEST(Near, DependsOnTheSeedAndIndexAlone) {
  const Case centre = ParseCase("matmul x=2x16x64 w=64x32");
  EXPECT_EQ(CaseLine(DrawNear(centre, 1, 5)), CaseLine(DrawNear(centre, 1, 5)));
  EXPECT_NE(CaseLine(DrawNear(centre, 1, 5)), CaseLine(DrawNear(centre, 2, 5)));
}

}  // namespace
}  // namespace opcert
