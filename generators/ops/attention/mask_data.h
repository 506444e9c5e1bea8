// The values of an attention mask. Models' masks hide whole tiles, which kernels then skip.
#pragma once

#include "generators/draw/dice.h"
#include "reference/op/signature.h"

namespace opcert {

Key MaskDataKey();
void DrawMaskData(Dice& dice, Params& params);
// Throws InputError if the pattern does not fit the kind of mask.
void CheckMaskData(const Params& params, const Signature& signature);
// Whether it may hide all that causality leaves a query.
bool MaskMayEmptyARow(const Params& params);
void FillMask(const Params& params, Tensor& mask);

}  // namespace opcert
