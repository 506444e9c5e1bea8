// Rearrangements of one axis that strides cannot express, all of which are one primitive.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// Position i of the axis is x's positions[i], or `fill` where that is -1.
Value Remap(const Value& x, int64_t axis, Shape positions, double fill = 0);

enum class Padding : uint8_t {
  kEdge,     // a a | a b c | c c
  kReflect,  // c b | a b c | b a
  kWrap,     // b c | a b c | a b
};

// A negative amount cuts elements off.
Value Pad(const Value& x, int64_t axis, int64_t before, int64_t after, double fill = 0);
Value Pad(const Value& x, int64_t axis, int64_t before, int64_t after, Padding padding);
Value Flip(const Value& x, int64_t axis);

}  // namespace opcert
