// The mean and the variance along an axis, in two passes or by Welford's updates.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// The axis stays, with the size 1. The squares are divided by their count less `correction`.
// The mean of the squares less the square of the mean is not admitted.
Value Variance(const Value& x, int64_t axis, int64_t correction = 0);
// The mean that comes with a variance. Unlike Mean, it is not exact where the sum is.
Value RunningMean(const Value& x, int64_t axis);

}  // namespace opcert
