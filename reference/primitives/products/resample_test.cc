#include "reference/primitives/products/resample.h"

#include <gmock/gmock.h>

#include "reference/program/testing.h"

namespace opcert {
namespace {

using testing::ElementsAre;
using testing::Pair;

class ResampleTest : public testing::Test, public Workbench {};

TEST_F(ResampleTest, ATieHasBothNeighboursOnlyIfItsPositionMayBeMissed) {
  const Value y = Resample(
      Given("x", {3}, {10, 20, 30}),
      {.axes = {{{0.5, 0.5, 1.4}, {0, 1e-6, 1e-6}}}, .interpolation = Interpolation::kNearestUp});
  EXPECT_THAT(Ends(y), ElementsAre(Pair(20, 20), Pair(10, 20), Pair(20, 20)));
}

TEST_F(ResampleTest, AdmitsAPeakWithinTheSlack) {
  const Value y = Resample(Given("x", {3}, {0, 1, 0}), {.axes = {{{1.0005}, {1e-3}}}});
  EXPECT_TRUE(Allowed(y)[0].Contains(1));
  EXPECT_FALSE(Allowed(y)[0].Contains(0.99));
}

}  // namespace
}  // namespace opcert
