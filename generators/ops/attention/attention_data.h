// What each data pattern means for attention.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillAttention(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
