// The channels and groups of a convolution, plain or transposed.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Sets groups and oc. Returns batch, input channels, rows and columns, within the budget per tap.
Shape DrawConvolutionSizes(Dice& dice, Budget budget, Params& params);
void AddConvolutionFeatures(const Params& params, const Signature& signature, Features& features);

}  // namespace opcert
