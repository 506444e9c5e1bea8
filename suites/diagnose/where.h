// Says in words where the wrong elements of an output lie.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "reference/tensor/tensor.h"

namespace opcert {

// `axes` are singular names, and `wrong` logical indices. `groups` divides axis 1. Empty if the
// wrong elements are everywhere, or follow no pattern.
std::string WhereWrong(const Shape& shape, std::span<const std::string_view> axes, int64_t groups,
                       std::span<const int64_t> wrong);

std::string Plural(std::string_view noun);

}  // namespace opcert
