#pragma once

#include "reference/program/value.h"

namespace opcert {

// The values, as f32, of a tensor of a GGUF type, whose last axis counts bytes. A product takes
// them as quantized weights.
Value DecodeGguf(const Value& blocks);

// Whether these are the codes, the scales or the minimums of such blocks.
bool IsGgufField(const Value& value);

}  // namespace opcert
