// What a backend may return for one output: an interval per element, and statistics over all.
#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <string_view>
#include <vector>

#include "reference/bounds/declarations.h"
#include "reference/tensor/float_format.h"

namespace opcert {

// Closed. A NaN interval admits NaN alone.
struct Interval {
  double low = 0;
  double high = 0;

  // As an end, with either sign: the NaN that a type without infinity overflows to.
  static constexpr double kOverflowNan = 0x1p1000;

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
  bool ReachesNan() const { return low == -kOverflowNan || high == kOverflowNan; }
  bool Contains(double value) const {
    return (low <= value && value <= high) ||
           (std::isnan(value) && (std::isnan(low) || IsAnything() || ReachesNan()));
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

// Limits on errors that are measured in each element's own scale.
struct StatisticLimits {
  double rms = 1;
  double bias = 1;  // Of their mean, with the sign of the result or without.
};

struct Tolerance {
  std::string_view rule;  // As docs/tolerances.md names it.
  std::vector<Interval> allowed;
  // The scale of each element's error, or 0 to leave the element out of the statistics. Empty where
  // they do not apply.
  std::vector<double> sigma;
  StatisticLimits limits;
  double zero = 0;  // The stored value that means zero.
  // What it was derived under, so that an alarm can be confirmed.
  std::optional<Declarations> declared;
  // What the case itself demands, which no confirmation may widen. Empty if it demands nothing.
  std::vector<Interval> cap;
};

}  // namespace opcert
