// Elementwise primitives that pass one of several numbers on, and compute nothing.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// `a` where the condition is not zero, else `b`. Either is right where the condition is in doubt.
Value Where(const Value& condition, const Value& a, const Value& b);
// Two formulas for one value, of which a kernel may take either. Where one is NaN, it is `b`.
Value Either(const Value& a, const Value& b);
// The limits may be infinite.
Value Clamp(const Value& x, double low, double high);
Value Relu(const Value& x);

}  // namespace opcert
