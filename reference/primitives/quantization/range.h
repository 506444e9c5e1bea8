#pragma once

#include "reference/program/value.h"

namespace opcert {

// The scale and the zero point that map the range of x, widened to hold 0, onto an integer type.
Outputs RangeParameters(const Value& x, ElementType type);

}  // namespace opcert
