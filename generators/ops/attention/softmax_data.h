// What each data pattern means for softmax.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillSoftmax(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
