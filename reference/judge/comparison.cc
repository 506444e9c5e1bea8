#include "reference/judge/comparison.h"

#include <fmt/core.h>

#include <stdexcept>

namespace opcert {
namespace {

double Excess(const Interval& allowed, double value) {
  const double excess = std::max(allowed.low - value, value - allowed.high);
  // A wrong value that is inside its interval is poison.
  return excess > 0 ? excess : kInfinity;
}

// A mismatch that may be the oracle's own error can be neither reported nor forgiven.
void Confirm(const Expectation& expectation, size_t output, int64_t index, double excess) {
  const double value = expectation.Values()[output][index];
  const double precise = expectation.PreciseValue(output, index);
  if (std::isfinite(value) ? 2 * std::abs(precise - value) < excess : !std::isfinite(precise))
    return;
  throw std::logic_error(fmt::format(
      "internal error: for element {} of output {}, the oracle gives {} in f64 but {} in "
      "multiprecision",
      index, output, value, precise));
}

}  // namespace

bool HasStatistic(const Tolerance& tolerance) {
  return std::count_if(tolerance.sigma.begin(), tolerance.sigma.end(),
                       [](double sigma) { return sigma > 0; }) >= kMinStatisticSamples;
}

double Statistic(std::span<const double> expected, std::span<const double> sigma,
                 std::span<const double> actual) {
  double squares = 0;
  double count = 0;
  for (size_t i = 0; i < sigma.size(); ++i) {
    if (sigma[i] == 0) continue;
    const double z = (actual[i] - expected[i]) / sigma[i];
    squares += z * z;
    ++count;
  }
  return std::sqrt(squares / count);
}

Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual, double poison) {
  const std::vector<double>& expected = expectation.Values()[output];
  Comparison result;
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    const Interval& allowed = tolerance.allowed[i];
    const bool unwritten =
        actual[i] == poison && !allowed.IsAnything() && 2 * std::abs(expected[i]) < poison;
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
    Confirm(expectation, output, result.worst, excess(result.worst));
  } else if (HasStatistic(tolerance)) {
    result.statistic = Statistic(expected, tolerance.sigma, actual);
  }
  return result;
}

}  // namespace opcert
