#include "reference/rules/comparison.h"

namespace opcert {
namespace {

double Excess(const Interval& allowed, double value) {
  const double excess = std::max(allowed.low - value, value - allowed.high);
  return std::isnan(excess) ? kInfinity : excess;
}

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

// Drops wrong elements, worst first, until one is out by more than the oracle's own error.
void Confirm(const Expectation& expectation, size_t output, const Tolerance& tolerance,
             std::span<const double> actual, Comparison& result) {
  const auto excess = [&](int64_t i) { return Excess(tolerance.allowed[i], actual[i]); };
  while (!result.wrong.empty()) {
    const auto worst =
        std::max_element(result.wrong.begin(), result.wrong.end(),
                         [&](int64_t a, int64_t b) { return excess(a) < excess(b); });
    const double oracle_error =
        std::abs(expectation.PreciseValue(output, *worst) - expectation.Values()[output][*worst]);
    if (!std::isfinite(oracle_error) || excess(*worst) > oracle_error) {
      result.worst = *worst;
      return;
    }
    result.wrong.erase(worst);
  }
}

}  // namespace

Comparison Compare(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                   std::span<const double> actual) {
  const std::vector<double>& expected = expectation.Values()[output];
  Comparison result;
  for (int64_t i = 0; i < std::ssize(actual); ++i) {
    const Interval& allowed = tolerance.allowed[i];
    if (!allowed.Contains(actual[i])) {
      result.wrong.push_back(i);
      continue;
    }
    // Where the value sits on an end, the interval lists outcomes rather than bounding an error.
    if (actual[i] == allowed.low || actual[i] == allowed.high) continue;
    const double error = std::abs(actual[i] - expected[i]);
    const double room = std::max(allowed.high - expected[i], expected[i] - allowed.low);
    if (error > result.used * room) result.used = error / room;
  }
  Confirm(expectation, output, tolerance, actual, result);
  if (result.wrong.empty() && HasStatistic(tolerance)) {
    result.statistic = Statistic(expected, tolerance.sigma, actual);
  }
  return result;
}

bool ProvesLittle(const Expectation& expectation, const Tolerance& first_output) {
  const std::vector<double>& expected = expectation.Values()[0];
  bool zeros_pass = true;
  bool idle_passes = true;
  double signal = 0;
  double slack = 0;
  for (int64_t i = 0; i < std::ssize(expected); ++i) {
    const Interval& allowed = first_output.allowed[i];
    zeros_pass = zeros_pass && allowed.Contains(first_output.zero);
    idle_passes = idle_passes && allowed.Contains(expectation.IdleValue(i));
    const double radius = (allowed.high - allowed.low) / 2;
    if (!std::isfinite(radius)) continue;
    signal += (expected[i] - first_output.zero) * (expected[i] - first_output.zero);
    slack += radius * radius;
  }
  return zeros_pass || idle_passes || (100 * slack > signal && !HasStatistic(first_output));
}

}  // namespace opcert
