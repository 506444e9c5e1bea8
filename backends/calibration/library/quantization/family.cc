#include "backends/calibration/library/quantization/codes.h"

namespace opcert::library {

Family QuantizationFamily() { return DynamicQuantizers() + MicroscalingKernels(); }

}  // namespace opcert::library
