// Functions of two elements. Operands broadcast as in NumPy, and the result has the wider type.
#pragma once

#include "reference/program/value.h"

namespace opcert {

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
// Of integers too, the result is a float.
Value operator/(const Value& a, const Value& b);
// As in C. Of integers it is an integer, and anything is right for a negative exponent.
Value Pow(const Value& a, const Value& b);
// The quotient, rounded down or cut toward zero, and what each leaves: the first remainder has the
// sign of b, and the second that of a. Of integers they are integers.
Value FloorDivide(const Value& a, const Value& b);
Value Remainder(const Value& a, const Value& b);
Value TruncDivide(const Value& a, const Value& b);
Value Fmod(const Value& a, const Value& b);
// NaN wins, unless the backend declares that it is ignored.
Value Maximum(const Value& a, const Value& b);
Value Minimum(const Value& a, const Value& b);
// Both answers are right where the operands' errors overlap.
Value Less(const Value& a, const Value& b);
Value Equal(const Value& a, const Value& b);

}  // namespace opcert
