// The inputs of attention over several sequences. Each sequence gets a whole pattern of its own.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// `unused`, for what the slots of a cache hold that are of no sequence.
Key UnusedKey();

void FillFusedAttention(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
