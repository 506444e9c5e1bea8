#include "reference/program/precise.h"

#include <boost/multiprecision/cpp_bin_float.hpp>

namespace opcert {

struct Precise::Number {
  boost::multiprecision::cpp_bin_float_50 value;
};

Precise::Precise(double value) : Precise(Number{value}) {}
Precise::Precise(const Number& number) : number_(std::make_shared<Number>(number)) {}
Precise::operator double() const { return number_->value.convert_to<double>(); }

Precise operator+(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.number_->value + b.number_->value});
}

Precise operator-(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.number_->value - b.number_->value});
}

Precise operator*(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.number_->value * b.number_->value});
}

Precise operator/(const Precise& a, const Precise& b) {
  return Precise(Precise::Number{a.number_->value / b.number_->value});
}

bool operator<(const Precise& a, const Precise& b) { return a.number_->value < b.number_->value; }
Precise Sqrt(const Precise& a) { return Precise(Precise::Number{sqrt(a.number_->value)}); }
Precise Exp(const Precise& a) { return Precise(Precise::Number{exp(a.number_->value)}); }

}  // namespace opcert
