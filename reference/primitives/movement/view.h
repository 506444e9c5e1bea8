// Rearrangements, all of which are one primitive: strides over the operand's elements.
#pragma once

#include "reference/program/box.h"
#include "reference/program/value.h"

namespace opcert {

// The element at `i` is the operand's at offset + i · strides, counting in row-major order.
Value Strided(const Value& x, Shape shape, Shape strides, int64_t offset = 0);

// One size may be -1.
Value Reshape(const Value& x, Shape shape);
// Axis i of the result is axis order[i] of x.
Value Permute(const Value& x, const Shape& order);
Value Transpose(const Value& x, int64_t first = -2, int64_t second = -1);
// From `begin` up to, not including, `end`.
Value Slice(const Value& x, int64_t axis, int64_t begin, int64_t end, int64_t step = 1);
Value Crop(const Value& x, const Box& box);
Value Broadcast(const Value& x, const Shape& shape);

bool IsView(const Value& value);

}  // namespace opcert
