// x with elements changed at positions that are data. `updates` has the shape of x but for the
// axis, and the indices broadcast to it. A negative index counts from the back, and one that is out
// of range makes the evaluation throw InputError.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// Of updates that meet in one position, any may win.
Value Scatter(const Value& x, int64_t axis, const Value& indices, const Value& updates);
// They are added in any order.
Value ScatterAdd(const Value& x, int64_t axis, const Value& indices, const Value& updates);

}  // namespace opcert
