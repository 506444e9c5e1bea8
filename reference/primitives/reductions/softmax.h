#pragma once

#include "reference/program/value.h"

namespace opcert {

// In any of its forms: plain, online, or through the log of the sum.
Value Softmax(const Value& x, int64_t axis = -1);

}  // namespace opcert
