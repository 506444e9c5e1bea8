// Counts that fit their axes, and data with ties and infinities.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

void RefineTopK(OpGenerator& generator);

}  // namespace opcert
