#include "reference/program/precise.h"

#include <array>
#include <boost/math/special_functions/erf.hpp>
#include <boost/multiprecision/cpp_bin_float.hpp>
#include <numbers>

namespace opcert {
namespace {

using Float = boost::multiprecision::cpp_bin_float_50;

// A softmax takes one for each score, and Boost's own divides in every term of a long series.
// This splits exp(x) into a power of two, an entry of a table, and a short polynomial.
class Exponential {
 public:
  Exponential() {
    for (int i = 0; i < kSteps; ++i) powers_[i] = exp(step_ * i);
    coefficients_[0] = 1;
    for (int i = 1; i < kTerms; ++i) coefficients_[i] = coefficients_[i - 1] / i;
  }

  // `near` is x in f64.
  Float operator()(const Float& x, double near) const {
    const int64_t steps = std::llround(near * (kSteps / std::numbers::ln2));
    const Float rest = x - step_ * steps;
    Float sum = coefficients_.back();
    for (int i = kTerms - 2; i >= 0; --i) sum = sum * rest + coefficients_[i];
    return ldexp(sum * powers_[steps & (kSteps - 1)], static_cast<int>(steps >> kStepBits));
  }

 private:
  static constexpr int kStepBits = 8;
  static constexpr int kSteps = 1 << kStepBits;
  // The rest is at most half a step, so the first term left out is under 1e-51.
  static constexpr int kTerms = 14;

  Float step_ = log(Float(2)) / kSteps;
  std::array<Float, kSteps> powers_;
  std::array<Float, kTerms> coefficients_;
};

}  // namespace

struct Precise::Number {
  Float value;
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
bool operator<(const Precise& a, const Precise& b) {
  return a.number_ || b.number_ ? a.Wide().value < b.Wide().value : a.plain_ < b.plain_;
}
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
  static const Exponential kExponential;
  return Precise(Precise::Number{kExponential(a.Wide().value, near)});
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
