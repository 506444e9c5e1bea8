// The products read their operands as aligned vectors of eight. Any other operand is copied first.
#pragma once

#include "kernels/vulkan/ops/linear/jobs.h"

namespace opcert::kernels::vulkan {

struct Operand {
  RegionId region;
  int fetch;  // kTapQuads or kLineQuads.
  bool copied;
};

// Each leaves `all` describing the operand that it returns, whose stride along the depth is in
// tap 1.
Operand AlignInputs(Planning& planning, Jobs& all);
Operand AlignWeights(Planning& planning, Jobs& all);

}  // namespace opcert::kernels::vulkan
