// What each data pattern means for pooling.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillPooling(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
