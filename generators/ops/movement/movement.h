// Indices and amounts that fit their axes, and data that uses every bit.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Adds the pattern `bits`: any finite value of the type.
void RefineMove(OpGenerator& generator);
void RefineGather(OpGenerator& generator);
void RefineScatterAdd(OpGenerator& generator);
void RefinePad(OpGenerator& generator);
void RefineSlice(OpGenerator& generator);

}  // namespace opcert
