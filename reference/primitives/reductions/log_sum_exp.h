// The logarithm of a softmax's divisor, in any of its forms: plain, online, or in base 2.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// The axis stays, with the size 1. An infinite maximum is the result.
Value LogSumExp(const Value& x, int64_t axis = -1);
// x - LogSumExp(x), whether or not the maximum is taken from x first.
Value LogSoftmax(const Value& x, int64_t axis = -1);

}  // namespace opcert
