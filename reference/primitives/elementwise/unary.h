// Functions of one element. The result has the operand's type, or f32 for an integer.
#pragma once

#include "reference/program/value.h"

namespace opcert {

Value operator-(const Value& x);
Value Abs(const Value& x);
Value Square(const Value& x);
Value Sqrt(const Value& x);
Value Rsqrt(const Value& x);
Value Exp(const Value& x);
Value Log(const Value& x);
Value Expm1(const Value& x);
Value Log1p(const Value& x);
Value Atan(const Value& x);
Value Tanh(const Value& x);
Value Erf(const Value& x);
Value Sigmoid(const Value& x);
// log(1 + exp(x)), which never overflows.
Value Softplus(const Value& x);
Value Sin(const Value& x);
Value Cos(const Value& x);
// Both neighbours are right where the operand's error reaches across a step. Ties go to even.
Value Floor(const Value& x);
Value Round(const Value& x);

}  // namespace opcert
