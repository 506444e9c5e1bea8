#include "backends/calibration/library/families.h"

namespace opcert::library {

Family WindowKernels();
Family RescalingKernels();
Family LrnKernels();

Family VisionFamily() { return WindowKernels() + RescalingKernels() + LrnKernels(); }

}  // namespace opcert::library
