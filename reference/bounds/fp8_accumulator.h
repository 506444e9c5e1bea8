#pragma once

#include "reference/tensor/float_format.h"

namespace opcert {

// What the tensor cores of Ada and Hopper keep of a sum of fp8 products.
inline constexpr FloatFormat kE8m13{14, -126};

}  // namespace opcert
