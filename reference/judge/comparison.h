// Holds an output to its tolerance.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reference/op/op.h"

namespace opcert {

// The statistic needs this many elements for its false-alarm rate to hold.
inline constexpr int64_t kMinStatisticSamples = 64;

struct Comparison {
  std::vector<int64_t> wrong;  // Logical indices, ascending.
  int64_t worst = -1;          // The wrong element furthest out, confirmed in multiprecision.
  double used = 0;             // The largest share of an element's tolerance that was used.
  double statistic = 0;        // rms(z), which fails above 1; 0 where it does not apply.
};

// `poison` is what an unwritten element holds. It fails in any interval short of Anything, unless
// the right value is near it. Throws std::logic_error if the oracle contradicts its multiprecision
// self.
Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual, double poison = kNan);

bool HasStatistic(const Tolerance& tolerance);
// rms(z), over the elements that have a sigma.
double Statistic(std::span<const double> expected, std::span<const double> sigma,
                 std::span<const double> actual);

}  // namespace opcert
