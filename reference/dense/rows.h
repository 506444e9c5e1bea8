// Vector loops over one row, for the rules that cannot be put as one matrix product.
#pragma once

#include <span>

#include "reference/dense/contraction.h"

namespace opcert {

// `matrix` has a row for each weight, as long as `out`. Adds each weight's terms with its row.
void AddRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out);
// `matrix` has a row for each element of `out`, as long as `weights`. Sums each row's terms.
void DotRows(Terms terms, std::span<const double> weights, const double* matrix,
             std::span<double> out);

// Weights for each element of a row, and the sums that they give about a centre c.
struct DistanceWeights {
  const double* first;    // Of |v - c|.
  const double* second;   // Of |v - c|.
  const double* squared;  // Of (v - c)^2.
};
struct DistanceSums {
  double first;
  double second;
  double squared;
};
DistanceSums SumDistances(std::span<const double> row, double centre,
                          const DistanceWeights& weights);

// The sum of round(t * scale) - t * scale.
double RoundingLoss(std::span<const double> terms, double scale);

}  // namespace opcert
