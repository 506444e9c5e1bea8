// Positions along an axis, as values of a program.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// Fixed whole numbers, as s32.
Value Indices(Shape shape, const Shape& numbers);
// 0, 1, ... up to, not including, `count`.
Value Iota(int64_t count);

}  // namespace opcert
