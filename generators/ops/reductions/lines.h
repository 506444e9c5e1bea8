// Refinements for the ops that reduce lines of elements.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For the ops that add up their elements, or their squares or exponentials.
void RefineSum(OpGenerator& generator);
void RefineExtremum(OpGenerator& generator);
void RefineProd(OpGenerator& generator);
void RefineCrossEntropy(OpGenerator& generator);

}  // namespace opcert
