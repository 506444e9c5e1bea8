// Drawing, describing and simplifying what the ops with weights share.
#pragma once

#include <vector>

#include "generators/case/op_generator.h"

namespace opcert {

// Sets type, and whichever of the quantization and epilogue keys the op has.
void DrawLinearKeys(Dice& dice, Budget budget, Params& params);
// Whether the reduction is to be whole blocks of weights, as many kernels require.
bool DrawsWholeBlocks(Dice& dice, const Params& params);
// Such a length, in place of the one that was drawn.
Shape DrawSizesInBlocks(Dice& dice, Budget budget, int64_t block, Shape limits, size_t reduced);
void DrawLinearData(Dice& dice, const Signature& signature, Params& params);
void AddLinearFeatures(const Params& params, const Signature& signature, Features& features);
// Steps that take a whole kind of quantization away.
void AddSimplerLinear(const Params& params, std::vector<Params>& steps);
// Steps that move `groups` together with the channels of x and, if the op has it, `oc`.
void AddSimplerGroups(const Params& params, std::vector<Params>& steps);
// Sets a group count that does not divide the channels.
void SpoilGroups(Dice& dice, Params& params);

}  // namespace opcert
