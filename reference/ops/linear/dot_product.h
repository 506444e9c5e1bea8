// The three layers of tolerance for a floating-point dot product plus a bias.
#pragma once

#include <cstdint>

#include "reference/bounds/arithmetic.h"

namespace opcert {

// Sums over the products of one output.
struct DotSums {
  double dot = 0;
  double magnitude = 0;
  double squares = 0;
};

// What holds for all outputs, read off the data.
struct DotFacts {
  int64_t roundings = 0;  // n: the reduction length, plus 1 for the bias and 3 for dequantizing.
  double product_granule = 0;
  double bias_granule = 0;
  double largest_x = 0;
  double largest_w = 0;
  bool operands_fit = true;  // Rounding to the declared operand type changes nothing.
};

class DotRule {
 public:
  DotRule(const Declarations& declared, const Arithmetic& arithmetic, const DotFacts& facts);

  // Layers 1 and 2. `extra_error` is what the backend declared that it adds.
  Interval Direct(const DotSums& sums, double bias, double extra_error) const;
  // `reach` is the sum over input channels of max|input| times the filter's absolute sum.
  Interval Winograd(const DotSums& sums, double bias, int64_t channels, double reach) const;
  // Layer 3.
  double Sigma(const DotSums& sums, double bias) const;

 private:
  Interval Exact(double dot, double bias) const;
  Interval Bounded(double dot, double bias, double error) const;

  const Declarations& declared_;
  const Arithmetic& arithmetic_;
  DotFacts facts_;
  double n_;
  double granule_;
  double u_operands_;
  double underflow_;
};

}  // namespace opcert
