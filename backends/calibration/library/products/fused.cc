#include <cmath>
#include <numbers>

#include "backends/calibration/library/products/products.h"

namespace opcert::library {
namespace {

float Activated(float h, std::string_view act) {
  if (act == "relu") return h < 0 ? 0 : h;
  if (act == "silu") return h / (1 + std::exp(-h));
  if (act == "gelu") return h / 2 * (1 + std::erf(h / std::numbers::sqrt2_v<float>));
  if (act == "gelu_tanh")
    return h / 2 * (1 + std::tanh(0.7978845608F * h * (1 + 0.044715F * h * h)));
  return h;
}

void FusedMatMul(Run& run) {
  const std::vector<float> x = Floats(run["x"]);
  const std::vector<float> w = Floats(run["w"]);
  const Array* bias = run.Has("bias") ? &run["bias"] : nullptr;
  const Array* residual = run.Has("residual") ? &run["residual"] : nullptr;
  const std::string_view act = run.Word("act");
  const int64_t k = run.Int("k");
  const int64_t n = run.Int("n");
  const bool splits = k >= 1024;
  const int64_t split = splits ? k / 2 : k;
  float alpha = bias && run.Faulty("alpha_lost_with_bias") ? 1 : run.Real("alpha");
  if (splits && run.Faulty("split_k_scales_twice")) alpha *= alpha;
  const bool activates_parts = splits && run.Faulty("split_k_activates_parts");
  FillMatrix(run.Out(), [&](int64_t row, int64_t column) {
    const float first = Dot(&x[row * k], &w[column * k], split);
    const float second = splits ? Dot(&x[row * k + split], &w[column * k + split], k - split) : 0;
    const float shift = bias ? (*bias)(column) : 0;
    const float y = activates_parts
                        ? Activated(alpha * first + shift, act) + Activated(alpha * second, act)
                        : Activated(alpha * (first + second) + shift, act);
    return residual ? y + (*residual)(row * n + column) : y;
  });
}

void GatedMatMul(Run& run) {
  const std::vector<float> x = Floats(run["x"]);
  const std::vector<float> gate = Floats(run["gate"]);
  const std::vector<float> up = Floats(run["up"]);
  const int64_t k = run.Int("k");
  std::string_view act = run.Word("act");
  if (act == "gelu" && run.Faulty("gate_takes_tanh_gelu")) act = "gelu_tanh";
  FillMatrix(run.Out(), [&](int64_t row, int64_t column) {
    return Activated(Dot(&x[row * k], &gate[column * k], k), act) *
           Dot(&x[row * k], &up[column * k], k);
  });
}

}  // namespace

Family FusedProducts() {
  return {.kernels = {{"fused_matmul", FusedMatMul}, {"gated_matmul", GatedMatMul}},
          .faults = {
              {"alpha_lost_with_bias", "fused_matmul", "the bias epilogue ignores alpha",
               "https://github.com/ml-explore/mlx/pull/2578"},
              {"split_k_scales_twice", "fused_matmul",
               "from 1024 terms, both the parts of a split sum and their total take alpha",
               "https://github.com/NVIDIA/cutlass/issues/423"},
              {"split_k_activates_parts", "fused_matmul",
               "from 1024 terms, each part of a split sum goes through the activation",
               "https://github.com/NVIDIA/TensorRT-LLM/pull/12686"},
              {"gate_takes_tanh_gelu", "gated_matmul", "gelu is mapped to its tanh approximation",
               "https://github.com/EricLBuehler/mistral.rs/pull/1867"},
          }};
}

}  // namespace opcert::library
