// What each data pattern means for the normalizations.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillNormalization(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
