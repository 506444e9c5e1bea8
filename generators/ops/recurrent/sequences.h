// Ops that carry a state along a sequence. Their kernels work in chunks, so sequences get long, and
// the data key `decay` lets the state last across them.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

void RefineCausalConv1d(OpGenerator& generator);
void RefineCell(OpGenerator& generator);
void RefineSelectiveScan(OpGenerator& generator);
void RefineGatedDeltaRule(OpGenerator& generator);

}  // namespace opcert
