// From an exact integer accumulator to a quantized output.
#pragma once

#include <cstdint>

#include "reference/bounds/declarations.h"
#include "reference/judge/tolerance.h"

namespace opcert {

// The integers that `value` may round to, plus the zero point, when it is computed in f32 and may
// be off by a further `slack`.
Interval RoundingBand(double value, double zero_point, double slack = 0);

// What rounding first to a fixed-point product and then by a shift adds to the band.
double DoubleRoundingSlack(double multiplier);

class Requantizer {
 public:
  Requantizer(double x_scale, double w_scale, double y_scale, double zero_point);

  double Multiplier() const { return multiplier_; }
  // Before clamping: the band, or the one value that a declared scheme gives.
  Interval Allow(double accumulator, Requantization scheme) const;

 private:
  int64_t SingleRound(int64_t accumulator) const;
  int64_t DoubleRound(int64_t accumulator) const;

  double multiplier_;
  float float_multiplier_;
  double zero_point_;
  int64_t q31_;  // multiplier = q31 * 2^(-31 - shift)
  int shift_;
};

}  // namespace opcert
