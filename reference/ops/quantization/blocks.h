// Elements that share a scale. The last block of an axis may be short.
#pragma once

#include "reference/spec/op_spec.h"

namespace opcert {

// The greatest of each `block` elements along the axis.
Value BlockMax(const Value& x, int64_t axis, int64_t block);
// Each element `block` times, up to the size `length`.
Value OverBlocks(const Value& scale, int64_t axis, int64_t block, int64_t length);

std::vector<OpSpec> DynamicQuantizationOps();
std::vector<OpSpec> MicroscalingOps();

}  // namespace opcert
