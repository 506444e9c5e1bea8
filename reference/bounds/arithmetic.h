// The terms that every floating-point rule needs, from the declarations and the types involved.
#pragma once

#include "reference/bounds/declarations.h"
#include "reference/judge/tolerance.h"
#include "reference/tensor/tensor.h"

namespace opcert {

class Arithmetic {
 public:
  // `input` is the tensor whose subnormals the backend may flush.
  Arithmetic(const Declarations& declared, const Tensor& input, ElementType output);

  double u = 0;              // The accumulator's unit roundoff.
  double u_sum = 0;          // The same, times 3 if it may truncate.
  double u_store = 0;        // 0 if the output is as wide as the accumulator.
  double u_division = 0;     // What a division may err by beyond correct rounding.
  double tiny = 0;           // What one underflow in the accumulator may lose.
  double tiny_store = 0;     // Likewise in the output.
  double flushed_input = 0;  // What each input may lose by being flushed; usually 0.

  // The summation depth of n terms.
  double Depth(int64_t n) const;
  // Whether multiples of `granule` whose magnitudes total `magnitude` add up exactly in any order.
  bool SumsExactly(double granule, double magnitude) const {
    return flushed_input == 0 && granule >= accumulator_.Tiny() && magnitude * u <= granule &&
           magnitude <= accumulator_.Largest();
  }
  bool MayOverflow(double magnitude) const { return !(magnitude <= accumulator_.Largest()); }

  // What storing an exactly computed value may give.
  Interval StoreExact(double value) const;
  // What storing may give if `value` was computed with at most `error`. `rounded_early` bounds a
  // part of it that may have been rounded to the output's type on the way.
  Interval Store(double value, double error, double rounded_early = 0) const {
    const double radius = error + 2 * tiny_store +
                          u_store * (1 + u_store) * (std::abs(value) + error + rounded_early);
    if (!(std::abs(value) + radius <= output_.Largest())) return StoreHuge(value, radius);
    return Interval::Around(value, radius);
  }
  // What storing may give if nothing is known of a value but that it is at most `magnitude`.
  Interval StoreUnbounded(double magnitude) const {
    return magnitude <= output_.Largest() ? Interval::AnyFinite() : Interval::Anything();
  }
  // What the declared policy owes for a NaN or infinite result.
  Interval Nonfinite(double value) const {
    return propagates_ ? Interval::Point(value) : Interval::Anything();
  }

 private:
  Interval StoreHuge(double value, double radius) const;

  FloatFormat accumulator_;
  FloatFormat output_;
  Rounding store_rounding_;
  int64_t depth_;
  bool flushes_;
  bool propagates_;
};

}  // namespace opcert
