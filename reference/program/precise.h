// A 50-digit real number, for running a primitive's own loops with negligible rounding error.
// It wraps Boost.Multiprecision so that only one file pays for compiling that.
#pragma once

#include <cmath>
#include <memory>

namespace opcert {

class Precise {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): stands in for double.
  Precise(double value = 0) : plain_(value) {}
  explicit operator double() const;

  friend Precise operator+(const Precise& a, const Precise& b);
  friend Precise operator-(const Precise& a, const Precise& b);
  friend Precise operator*(const Precise& a, const Precise& b);
  friend Precise operator/(const Precise& a, const Precise& b);
  friend bool operator<(const Precise& a, const Precise& b);
  friend bool operator==(const Precise& a, const Precise& b);
  Precise& operator+=(const Precise& other) { return *this = *this + other; }

  // Named as in <cmath>, so that one template serves both types.
  friend Precise sqrt(const Precise& a);
  friend Precise exp(const Precise& a);
  friend Precise log(const Precise& a);
  friend Precise expm1(const Precise& a);
  friend Precise log1p(const Precise& a);
  friend Precise atan(const Precise& a);
  friend Precise tanh(const Precise& a);
  friend Precise erf(const Precise& a);
  friend Precise sin(const Precise& a);
  friend Precise cos(const Precise& a);
  friend Precise floor(const Precise& a);

 private:
  struct Number;
  explicit Precise(const Number& number);
  Number Wide() const;

  // Most numbers are inputs that are never used, and these need no allocation.
  double plain_ = 0;
  std::shared_ptr<const Number> number_;
};

using std::atan;
using std::cos;
using std::erf;
using std::exp;
using std::expm1;
using std::floor;
using std::log;
using std::log1p;
using std::sin;
using std::sqrt;
using std::tanh;

inline double RoundToEven(double x) { return std::nearbyint(x); }
inline Precise RoundToEven(const Precise& x) {
  const Precise up = floor(x + 0.5);
  const bool odd_tie = up - x == 0.5 && !(floor(up / 2) * 2 == up);
  return odd_tie ? up - 1 : up;
}

template <class T>
bool IsNan(const T& value) {
  return !(value == value);  // NOLINT(misc-redundant-expression)
}

}  // namespace opcert
