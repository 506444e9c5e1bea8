// A backward op meets the shapes that its forward op does, so it draws them in the same way. Its dy
// is filled apart from the activations.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

void RefineBackward(OpGenerator& generator);
void RefineSoftmaxBackward(OpGenerator& generator);
void RefineLossBackward(OpGenerator& generator);
void RefineNormBackward(OpGenerator& generator);
void RefineConv2dBackward(OpGenerator& generator);
void RefinePoolingBackward(OpGenerator& generator);
void RefineGroupNormBackward(OpGenerator& generator);
void RefineAttentionBackward(OpGenerator& generator);

}  // namespace opcert
