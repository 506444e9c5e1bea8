// Backward activations and cross entropy, by their closed formulas.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "backends/calibration/library/gradients/parts.h"

namespace opcert::library {
namespace {

constexpr float kRootOfTwoOverPi = std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;

void GeluBackward(Run& run) {
  const Array& x = run["x"];
  const Array& dy = run["dy"];
  const bool by_tanh = run.Word("approximate") == "tanh";
  const bool by_exp = run.Faulty("gelu_dx_tanh_overflows");
  for (int64_t i = 0; i < x.Count(); ++i) {
    const float h = x(i);
    if (!by_tanh) {
      const float density = kRootOfTwoOverPi / 2 * std::exp(-h * h / 2);
      run.Out()[i] = dy(i) * ((1 + std::erf(h / std::numbers::sqrt2_v<float>)) / 2 + h * density);
      continue;
    }
    const float angle = kRootOfTwoOverPi * (h + 0.044715F * h * h * h);
    const bool overflows = by_exp && std::isinf(std::exp(2.0 * angle));
    const float t = overflows ? std::nanf("") : std::tanh(angle);
    const float slope = kRootOfTwoOverPi * (1 + 3 * 0.044715F * h * h);
    run.Out()[i] = dy(i) * ((1 + t) / 2 + h / 2 * (1 - t * t) * slope);
  }
}

void SwigluBackward(Run& run) {
  const Array& x = run["x"];
  const Array& dy = run["dy"];
  const int64_t n = dy.Size(-1);
  const bool stays = run.Faulty("swiglu_dx_first_row");
  for (int64_t i = 0; i < dy.Count(); ++i) {
    const int64_t at = i / n * 2 * n + i % n;
    const int64_t to = stays ? i % n : at;
    const float s = 1 / (1 + std::exp(-x(at)));
    run.Out()[to] = dy(i) * x(at + n) * (s * (1 + x(at) * (1 - s)));
    run.Out()[to + n] = dy(i) * (x(at) * s);
  }
}

void CrossEntropyBackward(Run& run) {
  const Array& logits = run["logits"];
  const Array& target = run["target"];
  const int64_t n = logits.Size(1);
  const float smoothing = run.Real("label_smoothing");
  const std::string_view reduction = run.Word("reduction");
  const auto ignore = static_cast<double>(run.Int("ignore_index"));
  const auto rows = static_cast<float>(target.Count() - std::ranges::count(target.values, ignore));
  const bool each = reduction == "none" && !run.Faulty("loss_dx_first_dy");
  for (int64_t row = 0; row < target.Count(); ++row) {
    if (target[row] == ignore) continue;
    const float g = run["dy"](each ? row : 0) / (reduction == "mean" ? rows : 1);
    const int64_t first = row * n;
    float top = logits(first);
    for (int64_t i = first; i < first + n; ++i) top = std::max(top, logits(i));
    float sum = 0;
    for (int64_t i = first; i < first + n; ++i) sum += std::exp(logits(i) - top);
    for (int64_t i = first; i < first + n; ++i) {
      float slope = std::exp(logits(i) - top) / sum - smoothing / static_cast<float>(n);
      if (i - first == target.Int(row)) slope -= 1 - smoothing;
      run.Out()[i] = g * slope;
    }
  }
}

}  // namespace

Family ActivationGradients() {
  return {.kernels = {{"gelu_backward", GeluBackward},
                      {"swiglu_backward", SwigluBackward},
                      {"cross_entropy_backward", CrossEntropyBackward}},
          .faults = {
              {"gelu_dx_tanh_overflows", "gelu_backward",
               "tanh comes from an exponential in f64, which overflows from about x = 21",
               "https://github.com/ooples/AiDotNet.Tensors/pull/594"},
              {"swiglu_dx_first_row", "swiglu_backward", "every row of dx is written to the first",
               "https://github.com/ByteDance-Seed/Triton-distributed/issues/180"},
              {"loss_dx_first_dy", "cross_entropy_backward",
               "without a reduction, every row is scaled by the first element of dy",
               "https://github.com/linkedin/Liger-Kernel/pull/680"},
          }};
}

}  // namespace opcert::library
