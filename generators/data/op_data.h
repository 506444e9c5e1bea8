// What each data pattern means for the ops that have a generator of their own and no weights.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillAttention(const Params& params, const Signature& signature, Inputs& inputs);
void FillNormalization(const Params& params, const Signature& signature, Inputs& inputs);
void FillPooling(const Params& params, const Signature& signature, Inputs& inputs);
void FillSoftmax(const Params& params, const Signature& signature, Inputs& inputs);
void FillQuantize(const Params& params, const Signature& signature, Inputs& inputs);
void FillDequantize(const Params& params, const Signature& signature, Inputs& inputs);
void FillQuantParams(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
