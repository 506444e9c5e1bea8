#include <gtest/gtest.h>

#include "suites/run/run.h"
#include "suites/runner/catalog.h"

namespace opcert {
namespace {

TEST(SpecialSweeps, GoOnlyToVariantsThatDeclareHowTheyTreatTheValues) {
  std::vector<std::string> notes;
  const std::vector<Variant> variants = OpenBackends(
      {"correct:plain", "correct:keeps_specials", "faulty:maximum_drops_nan"}, {}, notes);
  const Report report = RunSuite(LoadSuite("quick", {.cases = 200}), variants,
                                 {.ops = {"maxpool2d"}, .shrink = false})
                            .report;
  std::vector<Counts> counts(variants.size());
  for (size_t v = 0; v < variants.size(); ++v) {
    for (const Cell& cell : report.variants[v].cells) counts[v] += cell.counts;
  }
  EXPECT_EQ(counts[0].checks, 200);
  EXPECT_EQ(counts[1].checks, 220);
  EXPECT_EQ(counts[2].checks, 210);
  EXPECT_EQ(counts[0].failed + counts[1].failed, 0);
  EXPECT_GT(counts[2].failed, 0);
}

}  // namespace
}  // namespace opcert
