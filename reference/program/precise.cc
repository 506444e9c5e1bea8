#include "reference/program/precise.h"

#include <boost/math/special_functions/erf.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>

namespace opcert {

struct Precise::Number {
  boost::multiprecision::cpp_bin_float_50 value;
};

Precise::Number Precise::Wide() const { return number_ ? *number_ : Number{plain_}; }
Precise::Precise(const Number& number) : number_(std::make_shared<Number>(number)) {}
Precise::operator double() const { return number_ ? number_->value.convert_to<double>() : plain_; }

Precise operator+(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.Wide().value + b.Wide().value});
}
Precise operator-(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.Wide().value - b.Wide().value});
}
Precise operator*(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.Wide().value * b.Wide().value});
}
Precise operator/(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.Wide().value / b.Wide().value});
}
bool operator<(const Precise& a, const Precise& b) { return a.Wide().value < b.Wide().value; }
bool operator==(const Precise& a, const Precise& b) { return a.Wide().value == b.Wide().value; }

Precise sqrt(const Precise& a) { return Precise(Precise::Number{sqrt(a.Wide().value)}); }
Precise log(const Precise& a) { return Precise(Precise::Number{log(a.Wide().value)}); }
Precise sin(const Precise& a) { return Precise(Precise::Number{sin(a.Wide().value)}); }
Precise cos(const Precise& a) { return Precise(Precise::Number{cos(a.Wide().value)}); }
Precise floor(const Precise& a) { return Precise(Precise::Number{floor(a.Wide().value)}); }

Precise atan(const Precise& a) { return Precise(Precise::Number{atan(a.Wide().value)}); }

// Nearer to 0, two terms of either series have more digits than the plain form keeps.
constexpr double kNearZero = 1e-17;

Precise expm1(const Precise& a) {
  return std::abs(static_cast<double>(a)) < kNearZero ? a + a * a / 2 : exp(a) - 1;
}

Precise log1p(const Precise& a) {
  return std::abs(static_cast<double>(a)) < kNearZero ? a - a * a / 2 : log(a + 1);
}

// Far out, these three are flat or infinite to more digits than there are, and Boost may throw.
constexpr double kFarOut = 1e6;

Precise exp(const Precise& a) {
  const auto near = static_cast<double>(a);
  if (!(std::abs(near) < kFarOut)) return std::exp(near);
  return Precise(Precise::Number{exp(a.Wide().value)});
}

Precise tanh(const Precise& a) {
  const auto near = static_cast<double>(a);
  if (!(std::abs(near) < kFarOut)) return std::tanh(near);
  return Precise(Precise::Number{tanh(a.Wide().value)});
}

Precise erf(const Precise& a) {
  const auto near = static_cast<double>(a);
  if (!(std::abs(near) < kFarOut)) return std::erf(near);
  return Precise(Precise::Number{boost::math::erf(a.Wide().value)});
}

}  // namespace opcert
