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

// Of the terms from `first` up to `end`.
float Dot(const Array& x, int64_t row, const Array& w, int64_t column, int64_t first, int64_t end) {
  const int64_t k = x.Size(1);
  float sum = 0;
  for (int64_t i = first; i < end; ++i) sum += x(row * k + i) * w(column * k + i);
  return sum;
}

void FusedMatMul(Run& run) {
  const Array& x = run["x"];
  const Array& w = run["w"];
  const Array* bias = run.Has("bias") ? &run["bias"] : nullptr;
  const Array* residual = run.Has("residual") ? &run["residual"] : nullptr;
  const std::string_view act = run.Word("act");
  const int64_t k = x.Size(1);
  const bool splits = k >= 1024;
  float alpha = bias && run.Faulty("alpha_lost_with_bias") ? 1 : run.Real("alpha");
  if (splits && run.Faulty("split_k_scales_twice")) alpha *= alpha;
  const bool activates_parts = splits && run.Faulty("split_k_activates_parts");
  FillMatrix(run.Out(), [&](int64_t row, int64_t column) {
    const float first = Dot(x, row, w, column, 0, splits ? k / 2 : k);
    const float second = splits ? Dot(x, row, w, column, k / 2, k) : 0;
    const float shift = bias ? (*bias)(column) : 0;
    const float y = activates_parts
                        ? Activated(alpha * first + shift, act) + Activated(alpha * second, act)
                        : Activated(alpha * (first + second) + shift, act);
    return residual ? y + (*residual)(row * w.Size(0) + column) : y;
  });
}

void GatedMatMul(Run& run) {
  const Array& x = run["x"];
  const Array& gate = run["gate"];
  const Array& up = run["up"];
  std::string_view act = run.Word("act");
  if (act == "gelu" && run.Faulty("gate_takes_tanh_gelu")) act = "gelu_tanh";
  FillMatrix(run.Out(), [&](int64_t row, int64_t column) {
    return Activated(Dot(x, row, gate, column, 0, x.Size(1)), act) *
           Dot(x, row, up, column, 0, x.Size(1));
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
