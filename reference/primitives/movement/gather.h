// Elements at positions that are data. A negative index counts from the back, and one that is out
// of range makes the evaluation throw InputError.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// One element for each index, as NumPy's take_along_axis. The ranks are equal, and the other axes
// broadcast.
Value Gather(const Value& x, int64_t axis, const Value& indices);
// One slice for each index, as NumPy's take: the indices' axes replace `axis`.
Value Take(const Value& x, int64_t axis, const Value& indices);

}  // namespace opcert
