#include <cmath>
#include <numbers>

#include "backends/calibration/library/families.h"

namespace opcert::library {
namespace {

void BiasGelu(Run& run) {
  const Array& x = run["x"];
  const Array& bias = run["bias"];
  Array& y = run.Out();
  for (int64_t i = 0; i < y.Count(); ++i) {
    const float h = x(i) + bias(i % bias.Count());
    y[i] = h / 2 * (1 + std::erf(h / std::numbers::sqrt2_v<float>));
  }
}

}  // namespace

Family ActivationFamily() { return {.kernels = {{"bias_gelu", BiasGelu}}}; }

}  // namespace opcert::library
