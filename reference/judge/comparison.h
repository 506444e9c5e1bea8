// Holds an output to its tolerance.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "reference/judge/expectation.h"

namespace opcert {

enum class StatisticTest : uint8_t { kRms, kTowardZero, kAwayFromZero, kDownward, kUpward };

struct Comparison {
  std::vector<int64_t> wrong;  // Logical indices, ascending.
  int64_t worst = -1;          // The wrong element furthest out, confirmed.
  double used = 0;             // The largest share of an element's tolerance that was used.
  double statistic = 0;        // The largest share of a statistic's limit. It fails above 1.
  StatisticTest test = StatisticTest::kRms;  // Which statistic that is.
  // What the output was held to in the end, if an alarm had to be confirmed over all of it.
  std::optional<Tolerance> widened;
};

// Compare's first step, which confirms nothing and needs only the oracle's values.
Comparison Measure(std::span<const double> expected, const Tolerance& tolerance,
                   std::span<const double> actual, double poison);

// `poison` is what an unwritten element holds. It fails even where no bound is known, unless
// the right value is near it. Throws std::logic_error if the oracle contradicts its multiprecision
// self.
Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual, double poison = kNan);

}  // namespace opcert
