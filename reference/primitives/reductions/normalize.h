// Normalization along the last axis, whose statistics are sums in the accumulator's precision.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// (x - mean) / sqrt(variance + eps), as f32.
Value Standardize(const Value& x, double eps);
// x / sqrt(mean of squares + eps), as f32.
Value RmsNormalize(const Value& x, double eps);

}  // namespace opcert
