#pragma once

#include <vector>

#include "reference/program/value.h"

namespace opcert {

// The parts agree in every other axis. The result has the widest of their types.
Value Concat(const std::vector<Value>& parts, int64_t axis);

}  // namespace opcert
