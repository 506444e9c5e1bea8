#include "reference/ops/built_in.h"
#include "reference/ops/quantization/blocks.h"

namespace opcert {

std::vector<OpSpec> QuantizationOps() { return DynamicQuantizationOps() + MicroscalingOps(); }

}  // namespace opcert
