#include "reference/program/precise.h"

#include <gtest/gtest.h>

namespace opcert {
namespace {

// The logarithm is Boost's, and shares nothing with this exponential.
TEST(Precise, ExpKeepsItsDigitsOverTheWholeRange) {
  EXPECT_TRUE(exp(Precise(0)) == 1);
  for (int step = -60; step < 120; ++step) {
    const double size = std::pow(1.12, step);
    for (const double x : {size, -size}) {
      EXPECT_NEAR(static_cast<double>(log(exp(Precise(x))) - x), 0, 1e-48 * (1 + size)) << x;
    }
  }
}

}  // namespace
}  // namespace opcert
