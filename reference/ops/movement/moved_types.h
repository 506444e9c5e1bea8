#pragma once

#include "reference/spec/op_spec.h"

namespace opcert {

// Of an op that only moves elements: each width, as a float and as an integer.
inline TypeSpec MovedTypes() { return {"T", {"f32", "f16", "bf16", "s8", "u8", "s32", "s64"}}; }

}  // namespace opcert
