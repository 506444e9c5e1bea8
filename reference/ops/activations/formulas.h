// The activations that fused ops end in. Each computes in f32, and gives that.
#pragma once

#include "reference/program/value.h"

namespace opcert {

Value Silu(const Value& x);
Value Gelu(const Value& x);
Value GeluByTanh(const Value& x);
Value HardSwish(const Value& x);

}  // namespace opcert
