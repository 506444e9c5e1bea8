#pragma once

#include "reference/program/value.h"

namespace opcert {

// An integer as another integer type. Bits that do not fit are dropped, as in two's complement.
Value Wrap(const Value& x, ElementType type);

}  // namespace opcert
