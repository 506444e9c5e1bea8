#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>

#include "backends/calibration/library/elementwise/maps.h"

namespace opcert::library {
namespace {

float Relu(const Run& run, float x) {
  return run.Faulty("relu_drops_nan") ? std::fmax(x, 0.0F) : Larger(x, 0.0F);
}

float Tanh(const Run& run, float x) {
  return std::isinf(std::exp(2 * x)) && run.Faulty("tanh_overflows") ? NAN : std::tanh(x);
}

float Sigmoid(const Run& /*run*/, float x) { return 1 / (1 + std::exp(-x)); }

float Silu(const Run& run, float x) {
  if (x < -18 && run.Faulty("silu_tail_grows")) return x * Sigmoid(run, -18);
  return x / (1 + std::exp(-x));
}

float Softplus(const Run& run, float x) {
  return x > 20 && !run.Faulty("softplus_overflows") ? x : std::log1p(std::exp(x));
}

float HardSwish(const Run& /*run*/, float x) { return x * std::clamp(x + 3, 0.0F, 6.0F) / 6; }

float ErfGelu(const Run& /*run*/, float x) {
  return x / 2 * (1 + std::erf(x / std::numbers::sqrt2_v<float>));
}

float TanhGelu(const Run& run, float x) {
  const float angle = 0.7978845608F * x * (1 + 0.044715F * x * x);
  if (angle < -88.8F && run.Faulty("gelu_tanh_negative_tail")) return NAN;
  if (angle > 44.4F && run.Faulty("geglu_exp_overflows")) return NAN;
  return x / 2 * (1 + std::tanh(angle));
}

auto GeluOf(const Run& run) { return run.Word("approximate") == "tanh" ? TanhGelu : ErfGelu; }

void BiasGelu(Run& run) {
  const Array& x = run["x"];
  const Array& bias = run["bias"];
  Array& y = run.Out();
  for (int64_t i = 0; i < y.Count(); ++i) y[i] = ErfGelu(run, x(i) + bias(i % bias.Count()));
}

void LeakyRelu(Run& run) {
  const Array& x = run["x"];
  const float alpha = run.Real("alpha");
  const bool by_maximum = run.Faulty("leaky_relu_by_maximum") && alpha > 0;
  for (int64_t i = 0; i < x.Count(); ++i) {
    run.Out()[i] = by_maximum ? Larger(x(i), alpha * x(i)) : x(i) < 0 ? alpha * x(i) : x(i);
  }
}

void Prelu(Run& run) {
  const Array& x = run["x"];
  const Array& slope = run["slope"];
  for (int64_t i = 0; i < x.Count(); ++i) {
    run.Out()[i] = x(i) < 0 ? static_cast<float>(slope.Broadcast(x, i)) * x(i) : x(i);
  }
}

void Gate(Run& run, float (*activation)(const Run&, float)) {
  const Array& x = run["x"];
  Array& y = run.Out();
  const int64_t n = y.Size(-1);
  // A group of work items, each with a vector of 8, of which only a power of two runs.
  const auto items = static_cast<uint64_t>(n / 8);
  const bool short_group =
      run.Faulty("gate_group_not_power_of_two") && n % 8 == 0 && items > 32 && items < 1024;
  const auto done = short_group ? static_cast<int64_t>(8 * std::bit_floor(items)) : n;
  for (int64_t row = 0; row < y.Count() / n; ++row) {
    for (int64_t i = 0; i < done; ++i) {
      y[row * n + i] = activation(run, x(2 * row * n + i)) * x(2 * row * n + n + i);
    }
  }
}

}  // namespace

Family ActivationFamily() {
  return {
      .kernels = {{"bias_gelu", BiasGelu},
                  Map("relu", Relu),
                  {"leaky_relu", LeakyRelu},
                  {"prelu", Prelu},
                  {"gelu", [](Run& run) { Map("gelu", GeluOf(run)).run(run); }},
                  Map("silu", Silu),
                  Map("sigmoid", Sigmoid),
                  Map("tanh", Tanh),
                  Map("softplus", Softplus),
                  Map("hard_swish", HardSwish),
                  {"swiglu", [](Run& run) { Gate(run, Silu); }},
                  {"geglu", [](Run& run) { Gate(run, GeluOf(run)); }}},
      .faults = {
          {"relu_drops_nan", "relu", "NaN becomes 0", "https://github.com/apache/tvm/issues/19579"},
          {"leaky_relu_by_maximum", "leaky_relu",
           "it is max(x, alpha * x), which is wrong for an alpha over 1",
           "https://github.com/tensorflow/tensorflow/issues/24566"},
          {"tanh_overflows", "tanh", "it is a quotient of exponentials, which is NaN past 44",
           "https://github.com/apache/tvm/pull/16438"},
          {"gelu_tanh_negative_tail", "gelu", "the tanh form is NaN below -13",
           "https://github.com/pytorch/executorch/issues/22323"},
          {"geglu_exp_overflows", "geglu", "the tanh form is NaN for a gate over 10",
           "https://github.com/intel/llm-scaler/pull/484"},
          {"silu_tail_grows", "silu",
           "the sigmoid stops at -18, and is multiplied by an x that does not",
           "https://github.com/sonos/tract/pull/2506"},
          {"softplus_overflows", "softplus", "the exponential overflows past 88",
           "https://github.com/tracel-ai/burn/issues/5373"},
          {"gate_group_not_power_of_two", "swiglu geglu",
           "widths of over 32 vectors are wrong, unless their count is a power of two",
           "https://github.com/vllm-project/vllm-xpu-kernels/pull/464"},
      }};
}

}  // namespace opcert::library
