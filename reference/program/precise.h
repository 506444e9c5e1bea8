// A 50-digit real number, for running an oracle's own code with negligible rounding error.
// It wraps Boost.Multiprecision so that only one file pays for compiling that.
#pragma once

#include <cmath>
#include <memory>

namespace opcert {

class Precise {
 public:
  Precise(double value = 0);  // NOLINT(google-explicit-constructor): stands in for double.
  explicit operator double() const;

  friend Precise operator+(const Precise& a, const Precise& b);
  friend Precise operator-(const Precise& a, const Precise& b);
  friend Precise operator*(const Precise& a, const Precise& b);
  friend Precise operator/(const Precise& a, const Precise& b);
  friend bool operator<(const Precise& a, const Precise& b);
  friend Precise Sqrt(const Precise& a);
  friend Precise Exp(const Precise& a);
  Precise& operator+=(const Precise& other) { return *this = *this + other; }

 private:
  struct Number;
  explicit Precise(const Number& number);

  std::shared_ptr<const Number> number_;
};

inline double Sqrt(double value) { return std::sqrt(value); }
inline double Exp(double value) { return std::exp(value); }

}  // namespace opcert
