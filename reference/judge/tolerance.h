// What a backend may return for one output: an interval per element, and perhaps a statistic.
#pragma once

#include <algorithm>
#include <cmath>
#include <string_view>
#include <vector>

#include "reference/tensor/float_format.h"

namespace opcert {

// Closed. A NaN interval admits NaN alone.
struct Interval {
  double low = 0;
  double high = 0;

  // NaN too. Only where the arithmetic can overflow, or the right value is not finite.
  static constexpr Interval Anything() { return {-kInfinity, kInfinity}; }
  // Where the error bound says nothing.
  static constexpr Interval AnyFinite() { return {-kF64.Largest(), kF64.Largest()}; }
  static constexpr Interval Point(double value) { return {value, value}; }
  static constexpr Interval Around(double value, double radius) {
    return {value - radius, value + radius};
  }

  bool IsAnything() const { return low == -kInfinity && high == kInfinity; }
  bool IsAnyFinite() const { return low == -kF64.Largest() && high == kF64.Largest(); }
  bool Contains(double value) const {
    return (low <= value && value <= high) ||
           (std::isnan(value) && (std::isnan(low) || IsAnything()));
  }
  Interval Hull(Interval other) const {
    return {std::min(low, other.low), std::max(high, other.high)};
  }
  Interval Intersect(Interval other) const {
    return {std::max(low, other.low), std::min(high, other.high)};
  }
  // The image under clamping to `range`.
  Interval Clamp(Interval range) const {
    if (IsAnything()) return *this;
    return {std::clamp(low, range.low, range.high), std::clamp(high, range.low, range.high)};
  }
};

struct Tolerance {
  std::string_view rule;  // As docs/tolerances.md names it.
  std::vector<Interval> allowed;
  // The scale of each element's random error, or 0 to leave the element out of the statistic.
  // Empty where the statistic does not apply.
  std::vector<double> sigma;
  double zero = 0;  // The stored value that means zero.
};

}  // namespace opcert
