#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Fills quantized operands as quantizers leave them.
void RefineProduct(OpGenerator& generator);
// Also draws sizes that span several blocks.
void RefineBlockProduct(OpGenerator& generator);
// Also draws the usual sizes of block.
void RefineSizedBlockProduct(OpGenerator& generator);

}  // namespace opcert
