// What the factors exp(g) of a recurrence may err by, however a kernel forms their products.
//
// It may multiply them one by one, or in a tree. Or it sums g over a chunk and takes exp of the
// difference of two sums, which errs with the size of those sums, not of the difference.
#pragma once

#include <span>
#include <vector>

#include "reference/bounds/arithmetic.h"

namespace opcert {

class Decays {
 public:
  // The longest chunk over which g is summed: Mamba-2's.
  static constexpr int64_t kChunk = 256;

  Decays(const Arithmetic& arithmetic, std::span<const double> logs)
      : u_(arithmetic.u_sum), logs_(logs), totals_(logs.size() + 1) {
    for (size_t t = 0; t < logs.size(); ++t) totals_[t + 1] = totals_[t] + std::abs(logs[t]);
  }

  // The relative error that step t leaves in the state: a 3-ulp exp by way of base 2, a rounding of
  // the chunk's sum, and its share of those at the chunk's edge. Equal steps err alike.
  Spread Lasting(int64_t t) const { return Relative(6 + 4 * std::abs(logs_[t]) + 2 * ChunkSum(t)); }
  // What a result has besides: two sums by a tree of depth 8, each scaled once.
  Spread Passing(int64_t t) const { return Relative(18 * ChunkSum(t)); }

 private:
  double ChunkSum(int64_t t) const {
    return totals_[t + 1] - totals_[std::max<int64_t>(0, t + 1 - kChunk)];
  }
  Spread Relative(double roundings) const {
    const double exponent = roundings * u_;
    return Spread::Smooth(exponent < 1 ? exponent * (1 + exponent) : std::expm1(exponent));
  }

  double u_;
  std::span<const double> logs_;
  std::vector<double> totals_;
};

// The relative error of one narrowing, where a chunk's sums are matrix products.
inline Spread ChunkNarrowing(const Arithmetic& arithmetic) {
  Spread spread =
      arithmetic.OperandNarrowing() + arithmetic.Narrowing(arithmetic.declared.intermediates);
  if (arithmetic.declared.operand_rounding != Rounding::kNearest) spread.drift = spread.radius / 2;
  return spread;
}

// `count` independent errors of this kind.
constexpr Spread Repeated(const Spread& each, double count) {
  return {each.radius * count, each.variance * count, each.drift * count};
}

}  // namespace opcert
