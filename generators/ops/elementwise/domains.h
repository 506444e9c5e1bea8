// Refinements that take an elementwise op's data over the whole of its domain.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For a function that is finite nearly everywhere.
void RefineFunction(OpGenerator& generator);
// The same for two or more operands, which may then be equal or neighbours.
void RefineOperator(OpGenerator& generator);

// For the functions that are real from 0 on.
void RefineRoot(OpGenerator& generator);
void RefineLog1p(OpGenerator& generator);
void RefineExp(OpGenerator& generator);
void RefineMul(OpGenerator& generator);
void RefineDivision(OpGenerator& generator);
void RefinePow(OpGenerator& generator);
void RefineClamp(OpGenerator& generator);

}  // namespace opcert
