#include "reference/ops/gradients/backward.h"

namespace opcert {

std::vector<OpSpec> GradientOps() {
  return WindowGradientOps() + NormGradientOps() + TransformerGradientOps() +
         ActivationGradientOps();
}

}  // namespace opcert
