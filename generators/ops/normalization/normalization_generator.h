// What to try for the ops that normalize runs of consecutive elements.
#pragma once

#include "generators/case/op_generator.h"
#include "generators/ops/normalization/normalization_data.h"

namespace opcert {

Schema NormalizationDataKeys();
// Sets type, eps and affine.
void DrawNormalizationKeys(Dice& dice, Params& params);
void DrawNormalizationData(Dice& dice, const Signature& signature, Params& params);
void AddNormalizationFeatures(const Params& params, const Signature& signature, Features& features);

// The generator of an op that normalizes over the axes from `axis` on.
OpGenerator TrailingNormalizationGenerator(std::string_view op);

}  // namespace opcert
