#include "reference/judge/comparison.h"

#include <fmt/core.h>

#include <stdexcept>

#include "reference/judge/confirmation.h"
#include "reference/judge/oracle_check.h"
#include "reference/judge/statistics.h"

namespace opcert {
namespace {

double Excess(const Interval& allowed, double value) {
  const double excess = std::max(allowed.low - value, value - allowed.high);
  // A wrong value that is inside its interval is poison.
  return excess > 0 ? excess : kInfinity;
}

// A mismatch that may be the oracle's own error can be neither reported nor forgiven.
void CheckOracle(const Expectation& expectation, size_t output, int64_t index,
                 const Interval& allowed, double actual) {
  const double value = expectation.Values()[output][index];
  const double precise = expectation.PreciseValue(output, index);
  if (!std::isfinite(value) && !std::isfinite(precise)) return;
  if (2 * std::abs(precise - value) < Excess(allowed, actual)) return;
  // At a tie, the two may choose differently.
  if (allowed.low < allowed.high && allowed.Contains(precise)) return;
  throw std::logic_error(fmt::format(
      "internal error: for element {} of output {}, the oracle gives {} in f64 but {} in "
      "multiprecision",
      index, output, value, precise));
}

StatisticTest Nearest(const Statistics& statistics, const StatisticLimits& limits) {
  // A bias says more than the rms that it raises.
  if (statistics.Bias() <= limits.bias || 2 * statistics.Bias() < statistics.rms) {
    if (statistics.rms / limits.rms >= std::min(1.0, statistics.Bias() / limits.bias))
      return StatisticTest::kRms;
  }
  if (std::abs(statistics.outward) >= std::abs(statistics.upward)) {
    return statistics.outward < 0 ? StatisticTest::kTowardZero : StatisticTest::kAwayFromZero;
  }
  return statistics.upward < 0 ? StatisticTest::kDownward : StatisticTest::kUpward;
}

}  // namespace

Comparison Measure(std::span<const double> expected, const Tolerance& tolerance,
                   std::span<const double> actual, double poison) {
  Comparison result;
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    const Interval& allowed = tolerance.allowed[i];
    // Within a real bound, a right kernel's 16-bit result may equal the poison by chance.
    const bool unwritten =
        actual[i] == poison && allowed.IsAnyFinite() && 2 * std::abs(expected[i]) < poison;
    if (unwritten || !allowed.Contains(actual[i])) {
      result.wrong.push_back(i);
      continue;
    }
    // Where the value sits on an end, the interval lists outcomes rather than bounding an error.
    if (actual[i] == allowed.low || actual[i] == allowed.high) continue;
    const double error = std::abs(actual[i] - expected[i]);
    const double room = std::max(allowed.high - expected[i], expected[i] - allowed.low);
    if (error > result.used * room) result.used = error / room;
  }
  if (!result.wrong.empty()) {
    const auto excess = [&](int64_t i) { return Excess(tolerance.allowed[i], actual[i]); };
    result.worst = *std::max_element(result.wrong.begin(), result.wrong.end(),
                                     [&](int64_t a, int64_t b) { return excess(a) < excess(b); });
  } else if (!tolerance.sigma.empty()) {
    const Statistics statistics = StatisticsOf(expected, tolerance.sigma, actual);
    result.statistic = statistics.ShareOf(tolerance.limits);
    result.test = Nearest(statistics, tolerance.limits);
  }
  return result;
}

Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual, double poison) {
  const std::span<const double> expected = expectation.Values()[output];
  Comparison result = Measure(expected, tolerance, actual, poison);
  const bool in_doubt = result.worst < 0
                            ? result.statistic > 1
                            : actual[result.worst] != poison &&
                                  CorrelationsExplain(expectation, output, tolerance, result.worst,
                                                      actual[result.worst]);
  if (in_doubt) {
    Tolerance widened = WithCorrelations(expectation, output, tolerance);
    result = Measure(expected, widened, actual, poison);
    result.widened = std::move(widened);
  }
  if (const int64_t i = result.worst; i >= 0 && !WithoutOracleCheck::Active()) {
    CheckOracle(expectation, output, i, (result.widened ? *result.widened : tolerance).allowed[i],
                actual[i]);
  }
  return result;
}

}  // namespace opcert
