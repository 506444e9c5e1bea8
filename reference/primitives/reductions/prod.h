#pragma once

#include "reference/program/value.h"

namespace opcert {

// The product along an axis, which stays with the size 1. The factors may meet in any order.
Value Prod(const Value& x, int64_t axis);

}  // namespace opcert
