// Where a kernel may round. The value itself stays exact: a rounding that a definition makes is
// always allowed, and so is leaving it out.
#pragma once

#include <string_view>

#include "reference/program/value.h"

namespace opcert {

// As f32, so that what is computed from it is not rounded to 16 bits.
Value Widen(const Value& x);
// As a float type. Quantize makes integers.
Value Narrow(const Value& x, ElementType type);
// As an integer type, cut toward zero. Out of the type's range, any result is right.
Value Whole(const Value& x, ElementType type);
// Under intermediates.NAME, this value may be rounded.
Value Named(std::string_view name, const Value& x);

}  // namespace opcert
