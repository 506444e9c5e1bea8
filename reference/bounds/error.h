// What is known of a kernel's version of one element, before its last store.
//
// The ends hold whatever the data and the order of the sums. The variance and the drift say how
// far it is likely to stray: rounding errors that are independent add as variances, and those that
// may all point one way add as drift.
#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <span>
#include <vector>

#include "reference/tensor/float_format.h"

namespace opcert {

// A sum of independent bounded errors passes this many deviations with a chance below 3e-14.
inline constexpr double kDeviations = 8;

// An error about some value.
struct Spread {
  double radius = 0;
  double variance = 0;
  double drift = 0;

  // An error of which only the bound is known.
  static constexpr Spread Worst(double radius) { return {radius, 0, radius}; }
  // The error of an approximation, which may keep its sign over a long range.
  static constexpr Spread Smooth(double radius) {
    return {radius, radius * radius / 12, radius / 2};
  }

  double Likely() const { return std::min(radius, drift + kDeviations * std::sqrt(variance)); }

  friend constexpr Spread operator+(const Spread& a, const Spread& b) {
    return {a.radius + b.radius, a.variance + b.variance, a.drift + b.drift};
  }
  // `gain` is not negative.
  friend constexpr Spread operator*(const Spread& a, double gain) {
    return {a.radius * gain, a.variance * gain * gain, a.drift * gain};
  }
  constexpr Spread& operator+=(const Spread& other) { return *this = *this + other; }
};

struct Error {
  double low;
  double high;
  double variance;
  double drift;

  static constexpr Error Exact(double value) { return {value, value, 0, 0}; }
  static constexpr Error Around(double value, const Spread& spread) {
    return {value - spread.radius, value + spread.radius, spread.variance, spread.drift};
  }
  // Anywhere between the ends, by a choice and not by chance.
  static constexpr Error Between(double value, double low, double high) {
    return {low, high, 0, std::max(high - value, value - low)};
  }
  // Finite, but no bound is known.
  static constexpr Error Unbounded() { return {-kInfinity, kInfinity, kInfinity, 0}; }
  // Perhaps not even a number. The NaN spreads to whatever is computed from it.
  static constexpr Error Anything() { return {-kInfinity, kInfinity, kNan, 0}; }

  bool IsAnything() const { return std::isnan(variance); }
  // Anything has no bound either.
  bool HasNoBound() const { return low < high && !(high - low < kInfinity); }
  bool IsExact(double value) const { return !(low < value || value < high) && variance == 0; }

  Spread About(double value) const {
    if (IsExact(value)) return {};
    return {std::isfinite(value) ? std::max(high - value, value - low) : 0, variance, drift};
  }
  Error Widened(const Spread& by) const {
    return {low - by.radius, high + by.radius, variance + by.variance, drift + by.drift};
  }
};

// The errors of a tensor. Copies share their elements, and an exact tensor has none.
class Errors {
 public:
  Errors() = default;
  // The elements are not initialized.
  explicit Errors(size_t count) : elements_(new Error[count]), count_(count) {}

  bool AllExact() const { return count_ == 0; }
  Error At(size_t index, double value) const {
    return AllExact() ? Error::Exact(value) : (*this)[index];
  }
  Error& operator[](size_t index) const { return elements_[static_cast<ptrdiff_t>(index)]; }
  bool IsShared() const { return elements_.use_count() > 1; }

 private:
  std::shared_ptr<Error[]> elements_;
  size_t count_ = 0;
};

// The same as separate arrays, for the rules that sum over them.
struct SpreadArrays {
  // Stands in for a radius without a bound, since infinity times a weight of 0 is NaN.
  static constexpr double kVast = 1e100;

  SpreadArrays(const Errors& errors, std::span<const double> values)
      : radius(values.size()), variance(values.size()), drift(values.size()) {
    for (size_t i = 0; i < values.size(); ++i) {
      Spread spread = errors.At(i, values[i]).About(values[i]);
      if (!(spread.radius < kVast)) spread = {kVast, std::isnan(spread.variance) ? kNan : 0, kVast};
      radius[i] = spread.radius;
      variance[i] = spread.variance;
      drift[i] = spread.drift;
    }
  }
  explicit SpreadArrays(size_t count) : radius(count), variance(count), drift(count) {}

  Spread operator[](size_t i) const { return {radius[i], variance[i], drift[i]}; }

  std::vector<double> radius;
  std::vector<double> variance;
  std::vector<double> drift;
};

// Error::Around, for a spread that was summed from SpreadArrays.
inline Error FromSum(double value, const Spread& spread) {
  if (std::isnan(spread.variance + spread.radius)) return Error::Anything();
  return spread.drift > 1e50 ? Error::Unbounded() : Error::Around(value, spread);
}

}  // namespace opcert
