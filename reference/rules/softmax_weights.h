// What softmax and attention share: the weights, and how rounding moves them.
#pragma once

#include <span>
#include <vector>

#include "reference/bounds/arithmetic.h"
#include "reference/program/precise.h"

namespace opcert {

// Scores of -infinity get the weight 0, unless all are.
template <class T>
std::vector<T> Softmax(std::vector<T> scores) {
  T maximum = -kInfinity;
  for (const T& score : scores) maximum = maximum < score ? score : maximum;
  T sum = 0;
  for (T& score : scores) sum += score = Exp(score - maximum);
  for (T& score : scores) score = score / sum;
  return scores;
}

// The relative error of exp(score - maximum), in units of roundoff. An error in the argument is a
// relative error in the result; |maximum| admits scaling by log2(e) before the subtraction, and
// ln n the form exp(score - logsumexp).
inline double ExpRoundings(double score, double maximum, double log_length) {
  return 3 * ((maximum - score) + std::abs(maximum) + log_length);
}

// Whether `count` terms, each a weight times at most `value`, may sum to 0 or to infinity: the top
// score's exponential is 1 only as nearly as its argument is 0.
inline bool WeightsMayOverflow(const Arithmetic& arithmetic, double maximum, double count,
                               double value) {
  const double top = std::exp(ExpRoundings(maximum, maximum, std::log(count)) * arithmetic.u);
  return arithmetic.MayOverflow(top * std::max(count, 4.0) * std::max(value, 1.0));
}

// An online softmax also takes an exp and a product for each step of its sum.
inline double SumRoundings(const Declarations& declared, double depth) {
  return (declared.online_softmax ? 4 : 1) * depth + 16;
}

}  // namespace opcert
