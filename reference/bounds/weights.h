// What softmax and attention share: the weights, and how rounding moves them.
#pragma once

#include <span>

#include "reference/bounds/arithmetic.h"
#include "reference/program/precise.h"

namespace opcert {

// Past this relative error of their sum, the weights have no bound.
inline constexpr double kLargestShift = 0.1;
// An exponential this far down is 0 in every format that a kernel may use.
inline constexpr double kBeyondAnyExp = 200;

// Turns scores into weights. A score of -infinity gets the weight 0, unless all are.
template <class T>
void ToWeights(std::span<T> scores) {
  T maximum = -kInfinity;
  for (const T& score : scores) maximum = maximum < score ? score : maximum;
  T sum = 0;
  for (T& score : scores) sum += score = exp(score - maximum);
  for (T& score : scores) score = score / sum;
}

// Relative errors of the weights of one row of scores.
class WeightRule {
 public:
  WeightRule(const Arithmetic& arithmetic, std::span<const double> scores);

  // Of exp(score - maximum), in which an error of the argument is a relative error. |maximum|
  // admits scaling by log2(e) before the subtraction, and ln n the form exp(score - logsumexp).
  Spread Exponential(double score) const {
    const double gap = maximum - score;
    const double error = arithmetic_.u * (per_gap_ * gap + 3 * (std::abs(maximum) + log_count_));
    return Spread{error, error * error / 9, error / 3} + narrowed_gap_ * gap;
  }
  // Of what an online softmax multiplies a sum of `depth` steps by. The factor is exactly 1 unless
  // the running maximum rises.
  Spread Rescaling(double depth) const;
  // Of the division, and of the steps that every form takes.
  Spread Normalizing() const;
  // Whether the weights times at most `value` may sum to 0 or to infinity: the top score's
  // exponential is 1 only as nearly as its argument is 0.
  bool MayOverflow(double largest_score, double value) const;

  double maximum = -kInfinity;
  size_t top = 0;

 private:
  const Arithmetic& arithmetic_;
  double count_;
  double log_count_;
  double per_gap_;
  Spread narrowed_gap_;
  double rises_ = 0;
};

// exp(error) - 1, or a little more.
inline double Grown(double error) { return error < 1 ? error * (1 + error) : std::expm1(error); }

// The relative error of an exponential whose argument has this error, and goes as far as `reach`.
inline Spread OfExponential(const Spread& argument, double reach) {
  if (reach >= 1) return Spread::Worst(Grown(reach));
  const Spread spread = argument * (1 + reach);
  return {Grown(reach), spread.variance, spread.drift + std::min(spread.variance, reach * reach)};
}

}  // namespace opcert
