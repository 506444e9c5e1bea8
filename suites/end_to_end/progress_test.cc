#include <gtest/gtest.h>

#include "suites/run/run.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

TEST(Progress, CountsOnlyThePartOfASweepThatAVariantTakes) {
  std::vector<std::string> notes;
  std::vector<Variant> variants = OpenBackends({"correct:plain"}, {}, notes);
  variants[0].claims.sweep_percent = 10;
  RunOptions options = {.ops = {"maxpool2d"}, .shrink = false};
  options.jobs = 1;
  double halfway = 0;
  options.progress = [&](double share, const Counts& counts) {
    if (counts.checks <= 1000) halfway = share;
  };
  RunSuite(LoadSuite("quick", {.cases = 20000}), variants, options);
  EXPECT_NEAR(halfway, 0.5, 0.15);
}

}  // namespace
}  // namespace opcert
