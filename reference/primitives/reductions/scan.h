// Running totals along an axis. Each includes its own element; Flip and Pad give the other forms.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// The terms may be grouped in any way. Of integers, the result has at least 32 bits.
Value CumSum(const Value& x, int64_t axis);
Value CumProd(const Value& x, int64_t axis);
Value CumMax(const Value& x, int64_t axis);

}  // namespace opcert
