// What each data pattern means for quantize, dequantize and quant_params.
#pragma once

#include "reference/op/signature.h"

namespace opcert {

void FillQuantize(const Params& params, const Signature& signature, Inputs& inputs);
void FillDequantize(const Params& params, const Signature& signature, Inputs& inputs);
void FillQuantParams(const Params& params, const Signature& signature, Inputs& inputs);

}  // namespace opcert
