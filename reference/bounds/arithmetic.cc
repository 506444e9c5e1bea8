#include "reference/bounds/arithmetic.h"

namespace opcert {

Arithmetic::Arithmetic(const Declarations& declared, const Tensor& input, ElementType output)
    : accumulator_(declared.accumulator),
      output_(FormatOf(output)),
      store_rounding_(declared.store_rounding),
      depth_(declared.sum_depth),
      flushes_(!declared.keeps_subnormals),
      propagates_(declared.propagates_nonfinite) {
  u = accumulator_.Roundoff();
  u_sum = declared.accumulator_rounding == Rounding::kNearest ? u : 3 * u;
  if (output_.digits < accumulator_.digits) {
    u_store = (store_rounding_ == Rounding::kNearest ? 1 : 2) * output_.Roundoff();
  }
  u_division = 2 * (declared.division_ulps - 0.5) * u;
  tiny = flushes_ ? accumulator_.Tiny() : accumulator_.Ulp(0);
  tiny_store = flushes_ ? output_.Tiny() : output_.Ulp(0);
  if (flushes_ && IsFloat(input.type)) {
    const double normal = FormatOf(input.type).Tiny();
    const auto subnormal = [&](double value) { return value != 0 && std::abs(value) < normal; };
    if (std::any_of(input.values.begin(), input.values.end(), subnormal)) flushed_input = normal;
  }
}

double Arithmetic::Depth(int64_t n) const {
  return static_cast<double>(depth_ == 0 ? n : std::min(n, depth_));
}

Interval Arithmetic::StoreExact(double value) const {
  Interval stored = Interval::Point(RoundNearest(value, output_));
  if (store_rounding_ != Rounding::kNearest && stored.low != value) {
    stored = {RoundDown(value, output_), RoundUp(value, output_)};
    if (store_rounding_ == Rounding::kTruncate) {
      stored = Interval::Point(value > 0 ? stored.low : stored.high);
    }
  }
  return flushes_ && std::abs(value) < output_.Tiny() ? stored.Hull({0, 0}) : stored;
}

Interval Arithmetic::StoreHuge(double value, double radius) const {
  if (!std::isfinite(value)) return Nonfinite(value);
  if (!std::isfinite(radius)) return Interval::Anything();
  const double largest = output_.Largest();
  return {value - radius < -largest ? -kInfinity : std::min(value - radius, largest),
          value + radius > largest ? kInfinity : std::max(value + radius, -largest)};
}

}  // namespace opcert
