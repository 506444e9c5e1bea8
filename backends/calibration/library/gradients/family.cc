#include "backends/calibration/library/gradients/parts.h"

namespace opcert::library {

Family GradientFamily() {
  return WindowGradients() + NormGradients() + TransformerGradients() + ActivationGradients();
}

}  // namespace opcert::library
