// Refinements for the ops whose blocks of elements each have a scale.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Adds the pattern `blocks`, in which runs of elements differ widely in size and some are zero.
void RefineQuantizer(OpGenerator& generator);
// The same, and the tiles that models have.
void RefineBlockQuantizer(OpGenerator& generator);
void RefineBlockDequantizer(OpGenerator& generator);
// The same pattern, and a global scale near the one that calibration would give.
void RefineNvfp4Quantizer(OpGenerator& generator);

}  // namespace opcert
