// Functions of two elements. Operands broadcast as in NumPy, and the result has the wider type.
#pragma once

#include "reference/program/value.h"

namespace opcert {

Value operator+(const Value& a, const Value& b);
Value operator-(const Value& a, const Value& b);
Value operator*(const Value& a, const Value& b);
// Of integers too, the result is a float.
Value operator/(const Value& a, const Value& b);
// NaN wins, unless the backend declares that it is ignored.
Value Maximum(const Value& a, const Value& b);
Value Minimum(const Value& a, const Value& b);
// Both answers are right where the operands' errors overlap.
Value Less(const Value& a, const Value& b);
Value Equal(const Value& a, const Value& b);

}  // namespace opcert
