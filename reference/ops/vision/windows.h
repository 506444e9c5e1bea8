// What convolutions and pools over one or three axes share: their window, as attributes with a
// number for each axis.
#pragma once

#include <string>
#include <vector>

#include "reference/dense/window_axis.h"
#include "reference/spec/op_spec.h"

namespace opcert {

// "T[n, c, w]" or "T[n, c, d, h, w]".
std::string ImagePattern(int64_t axes);
// `count` whole numbers from `least`, which is their default.
AttributeSpec ListAttribute(std::string name, int64_t count, int64_t least,
                            Key::Role role = Key::Role::kNone);
// stride, dilation and pad, and then `others`.
std::vector<AttributeSpec> WindowAttributes(int64_t axes, const std::vector<AttributeSpec>& others);
// The manual's words for them.
inline constexpr const char* kPadSummary =
    "pad has the amounts before each axis, then those after.";

// The window over x, with its output size.
WindowAxes SlidingWindow(const OpArguments& in, const Shape& kernel, bool ceil);
WindowAxes SpreadingWindow(const OpArguments& in, const Shape& kernel, const Shape& extra);

}  // namespace opcert
