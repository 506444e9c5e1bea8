// What the declared arithmetic does to a value: one operation, a sum, a narrowing, the last store.
#pragma once

#include <span>

#include "reference/bounds/declarations.h"
#include "reference/bounds/error.h"
#include "reference/judge/tolerance.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// RoundNearest, for a value that is known to be finite and not to overflow.
inline double RoundInRange(double value, FloatFormat format) {
  const double shift = 0x1.8p52 * format.Ulp(value);
  return (value + shift) - shift;
}

// A sum whose order is not known.
struct SumShape {
  double roundings = 0;  // That one term passes through, at most.
  double magnitude = 0;  // The sum of the terms' magnitudes.
  double partial = 0;    // The size of a partial sum.
  double coherence = 0;  // From Arithmetic::Coherence.
};

// No partial sum exceeds the positive terms' total, or the negative terms'.
inline double LargestPartial(double total, double magnitude) {
  return (std::abs(total) + magnitude) / 2;
}

class Arithmetic {
 public:
  explicit Arithmetic(const Declarations& declarations);

  const Declarations& declared;
  double u = 0;           // The accumulator's unit roundoff.
  double u_sum = 0;       // The same, times 3 if it may truncate.
  double u_division = 0;  // What a division may err by beyond correct rounding.
  double tiny = 0;        // What one underflow in the accumulator may lose.
  bool truncates = false;

  // `count` operations whose results have this magnitude.
  Spread Operations(double magnitude, double count = 1) const {
    return {count * (u_sum * magnitude + tiny), count * u * u * magnitude * magnitude / 3,
            count * ((truncates ? 2 * u * magnitude : 0) + tiny)};
  }
  Spread Summing(const SumShape& sum) const {
    const double step = u * sum.partial;
    const double coherent = sum.coherence * sum.roundings * step;
    const double radius = sum.roundings * (u_sum * sum.magnitude + 2 * tiny);
    if (5 * coherent > radius) return Spread::Worst(radius);
    return {radius, sum.roundings * step * step / 3 + coherent * coherent / 4,
            coherent + sum.roundings * ((truncates ? 1.5 * step : 0) + tiny)};
  }
  // A term that is added to many rounded numbers, for sums of at most this size, loses the same
  // last bits each time. Over `distinct` such terms, the mean loss stays within 6 deviations.
  Spread RepeatedTerm(double term, double size, int64_t distinct) const;
  // What the declared `partial_sums` add to a sum of this many parts.
  Spread SummingParts(const SumShape& sum) const;
  // How far the rounding errors of adding these terms point one way, from 0 to about 1. They do if
  // terms repeat, or are lost beside the sum. A short sum's worst case is sharp enough, and gets 0.
  double Coherence(std::span<const double> terms) const;
  static constexpr int64_t kShortSum = 24;

  // The summation depth of n terms.
  double Depth(int64_t n) const {
    return static_cast<double>(declared.sum_depth == 0 ? n : std::min(n, declared.sum_depth));
  }
  // Whether multiples of `granule` whose magnitudes total `magnitude` add up exactly in any order.
  bool SumsExactly(double granule, double magnitude) const {
    return granule >= smallest_ && magnitude * u <= granule && magnitude <= largest_;
  }
  bool Holds(double value) const { return Fits(value, declared.accumulator); }
  bool MayOverflow(double magnitude) const { return !(magnitude <= largest_); }
  // What the declared policy owes for a NaN or an infinity that arithmetic gave.
  Error Nonfinite(double value) const {
    return declared.propagates_nonfinite ? Error::Exact(value) : Error::Anything();
  }

  // The relative error of one narrowing to `format`, which is 0 for kF64.
  Spread Narrowing(FloatFormat format) const;
  // The same for an operand of a product. What truncation loses on average is left to Shared.
  Spread OperandNarrowing() const;
  // What a narrowing of relative error `each` adds to a sum, where all its terms err alike.
  static Spread Shared(const Spread& each, double sum) {
    const double most = each.radius * std::abs(sum);
    const bool biased = 3 * each.variance < each.radius * each.radius / 2;
    return {0, most * most / 12, biased ? most / 2 : 0};
  }
  // What a narrowing may lose near zero.
  double Underflow(FloatFormat format) const;
  // A primitive's own values may be narrowed as operands or as intermediates. Of those formats,
  // only f16 has less range than f32.
  bool NarrowsRange() const { return declared.operands == kF16 || declared.intermediates == kF16; }
  double InnerUnderflow() const { return NarrowsRange() ? Underflow(kF16) : 0; }
  bool InnerMayOverflow(double magnitude) const {
    return MayOverflow(magnitude) || (NarrowsRange() && magnitude > kF16.Largest());
  }
  // After this very value may have been rounded to `format`.
  Error MayRound(const Error& error, double value, FloatFormat format) const;
  // After it, or some multiple of it, may have been.
  Error MayRoundScaled(const Error& error, double value, FloatFormat format) const;
  Interval Store(const Error& error, double value, ElementType type) const;
  // The same for a whole tensor.
  std::vector<Interval> Store(const Errors& errors, std::span<const double> values,
                              ElementType type) const;

  static bool Fits(double value, FloatFormat format) {
    return value == 0 || (RoundNearest(value, format) == value && std::abs(value) >= format.Tiny());
  }

 private:
  Interval RoundEnds(double low, double high, FloatFormat format) const;
  Interval StoreMini(const Error& error, FloatFormat format) const;

  double smallest_;
  double largest_;
};

}  // namespace opcert
