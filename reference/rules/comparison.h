// Holds an output to its tolerance.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "reference/op.h"

namespace opcert {

// The statistic needs this many elements for its false-alarm rate to hold.
inline constexpr int64_t kMinStatisticSamples = 64;

struct Comparison {
  std::vector<int64_t> wrong;  // Logical indices, ascending.
  int64_t worst = -1;          // The wrong element furthest out, confirmed in multiprecision.
  double used = 0;             // The largest share of an element's tolerance that was used.
  double statistic = 0;        // rms(z), which fails above 1; 0 where it does not apply.
};

Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual);

// Whether passing would prove little: zeros or the idle output would pass too, or the bound is over
// a tenth of the output's RMS and no statistic applies.
bool ProvesLittle(const Expectation& expectation, const Tolerance& first_output);

}  // namespace opcert
