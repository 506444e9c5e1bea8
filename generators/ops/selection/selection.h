// Counts that fit their axes, and data with ties and infinities.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

void RefineArgExtreme(OpGenerator& generator);
void RefineSort(OpGenerator& generator);
void RefineTopK(OpGenerator& generator);
void RefineSampling(OpGenerator& generator);

}  // namespace opcert
