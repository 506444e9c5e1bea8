#include "reference/rules/attention.h"

#include "reference/rules/softmax_weights.h"

namespace opcert {
namespace {

// Past this total shift of the weights, the bound says nothing.
constexpr double kLargestShift = 0.1;
// Adding a term of this weight changes no sum.
constexpr double kNegligible = 0x1p-80;

double OperandRoundoff(const Declarations& declared) {
  return declared.operands == kF64 ? 0 : declared.operands.Roundoff();
}

double OperandTiny(const Declarations& declared) {
  return declared.operands == kF64 ? 0 : declared.operands.Tiny();
}

// How far each weight may move before normalizing. A shift of all scores changes nothing, so errors
// are taken relative to the top key, which therefore has none.
std::vector<double> WeightShifts(const Declarations& declared, const Arithmetic& arithmetic,
                                 const AttentionFacts& facts, const AttentionRow& row) {
  const auto keys = static_cast<double>(row.scores.size());
  const auto depth = static_cast<double>(facts.depth);
  const size_t top = std::max_element(row.scores.begin(), row.scores.end()) - row.scores.begin();
  const double maximum = row.scores[top];
  const double lost = arithmetic.flushed_input + arithmetic.tiny + OperandTiny(declared);
  const double underflow = depth * lost * std::max(1.0, std::abs(facts.scale)) *
                           (2 + facts.largest_query + facts.largest_key);
  const double relative = (depth + 4) * arithmetic.u_sum + 3 * OperandRoundoff(declared);
  const double log_keys = std::log(keys);
  const auto error = [&](size_t key) {
    return relative * row.magnitudes[key] + underflow +
           arithmetic.u * ExpRoundings(row.scores[key], maximum, log_keys);
  };
  const double shared = error(top) + SumRoundings(declared, keys) * arithmetic.u;
  std::vector<double> shifts(row.scores.size());
  for (size_t key = 0; key < shifts.size(); ++key) {
    if (key == top || row.scores[key] == -kInfinity) continue;
    const double e = shared + error(key);
    shifts[key] = e < 1 ? row.weights[key] * e * (1 + e)
                        : row.weights[top] * std::exp(row.scores[key] - maximum + e);
  }
  return shifts;
}

}  // namespace

void AllowAttentionRow(const Declarations& declared, const Arithmetic& arithmetic,
                       const AttentionFacts& facts, const AttentionRow& row,
                       std::span<const double> values, std::span<const double> expected,
                       std::vector<Interval>& allowed) {
  const size_t width = expected.size();
  if (row.weights.empty()) {
    allowed.insert(allowed.end(), width, Interval::Point(0));
    return;
  }
  const std::vector<double> shifts = WeightShifts(declared, arithmetic, facts, row);
  double total_shift = 0;
  double terms = 0;
  double largest_score = 0;
  for (size_t key = 0; key < shifts.size(); ++key) {
    total_shift += shifts[key];
    terms += row.weights[key] + shifts[key] > kNegligible;
    if (row.scores[key] > -kInfinity) largest_score = std::max(largest_score, row.magnitudes[key]);
  }
  const double rounding = SumRoundings(declared, terms) * arithmetic.u_sum + arithmetic.u_division +
                          2 * OperandRoundoff(declared);
  // A kernel may scale after the sum, and normalize after the values are summed.
  const double largest = std::max(largest_score / std::min(1.0, std::abs(facts.scale) + 1e-30),
                                  terms * facts.largest_value);
  if (!(total_shift + rounding <= kLargestShift) || arithmetic.MayOverflow(2 * largest)) {
    const bool may_overflow =
        arithmetic.MayOverflow(2 * largest) ||
        WeightsMayOverflow(arithmetic, largest_score, terms, facts.largest_value) ||
        std::max({facts.largest_query, facts.largest_key, facts.largest_value}) >
            declared.operands.Largest();
    // Whatever the weights are, the output is a mean of the values, but for the rounding of its
    // sums.
    allowed.insert(allowed.end(), width,
                   may_overflow
                       ? Interval::Anything()
                       : arithmetic.StoreUnbounded(2 * (1 + rounding) * facts.largest_value));
    return;
  }
  // Moving weight to a key matters only as far as its value differs from the output.
  std::vector<double> errors(width);
  for (size_t key = 0; key < shifts.size(); ++key) {
    if (row.scores[key] == -kInfinity) continue;
    const double rounded = rounding * (row.weights[key] + shifts[key]);
    for (size_t i = 0; i < width; ++i) {
      const double value = values[key * width + i];
      errors[i] += shifts[key] * std::abs(value - expected[i]) + rounded * std::abs(value);
    }
  }
  const double underflow = 2 * static_cast<double>(shifts.size()) *
                           (arithmetic.tiny + OperandTiny(declared)) * (1 + facts.largest_value);
  for (size_t i = 0; i < width; ++i) {
    const double error =
        (errors[i] + rounding * std::abs(expected[i])) / (1 - total_shift - rounding);
    allowed.push_back(arithmetic.Store(expected[i], error + underflow));
  }
}

}  // namespace opcert
