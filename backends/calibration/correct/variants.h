#pragma once

#include "backends/calibration/vocabulary.h"

namespace opcert::calibration {

// The arithmetic of GPU kernels and inference engines. Each declares in the runs that it changes,
// so several together, with `plain`, make a whole engine.
Variants EngineVariants();

}  // namespace opcert::calibration
