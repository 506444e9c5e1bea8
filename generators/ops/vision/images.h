// The draws of the vision ops, whose sizes go together in ways that a signature cannot say.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Over one axis or three, and transposed or not.
void RefineConvolution(OpGenerator& generator);
void RefinePooling(OpGenerator& generator);

void RefineAdaptivePooling(OpGenerator& generator);
void RefineResize(OpGenerator& generator);
void RefineLrn(OpGenerator& generator);

}  // namespace opcert
