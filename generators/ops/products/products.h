#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Fills quantized operands as quantizers leave them.
void RefineProduct(OpGenerator& generator);
// Also draws sizes that span several blocks, and decode steps.
void RefineBlockProduct(OpGenerator& generator);
// That, and `data=massive`.
void RefineWeightOnlyProduct(OpGenerator& generator);
// That, and the usual sizes of block.
void RefineSizedBlockProduct(OpGenerator& generator);

}  // namespace opcert
