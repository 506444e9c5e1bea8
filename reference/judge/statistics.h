// The tests over a whole output, which see errors that every element's interval admits.
#pragma once

#include <span>

#include "reference/bounds/arithmetic.h"

namespace opcert {

// Of z, an element's error over its scale.
struct Statistics {
  double rms = 0;
  double outward = 0;  // The mean, with an error away from zero as positive.
  double upward = 0;   // The plain mean.

  double Bias() const { return std::max(std::abs(outward), std::abs(upward)); }
  // Above 1, the output fails.
  double ShareOf(const StatisticLimits& limits) const {
    return std::max(rms / limits.rms, Bias() / limits.bias);
  }
};

// Over the elements whose `sigma` is not 0.
Statistics StatisticsOf(std::span<const double> expected, std::span<const double> sigma,
                        std::span<const double> actual);

// Sets the scales and the limits of a float output, if enough of its elements can take part.
void AddStatistics(const Arithmetic& arithmetic, FloatFormat format, std::span<const double> values,
                   const Errors& errors, Tolerance& tolerance);

}  // namespace opcert
