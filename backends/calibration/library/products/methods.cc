// Quantized products as engines compute them, with the declarations that each way needs.
#include <algorithm>
#include <cmath>

#include "backends/adapter/plugin.h"
#include "backends/calibration/library/products/gguf_rows.h"
#include "backends/calibration/library/products/products.h"
#include "backends/calibration/library/products/scaled_matrix.h"
#include "backends/calibration/plain/tensor_core.h"

namespace opcert::library {
namespace {

constexpr int64_t kSumGroup = GgufRow::kGroup;

// ggml's activations: for each block a scale, and for each 32 values their sum.
struct Int8Activations {
  Int8Activations(const Array& x, int64_t of_block, bool sums_before_rounding) : block(of_block) {
    for (int64_t first = 0; first < x.Count(); first += block) {
      float largest = 0;
      for (int64_t i = first; i < first + block; ++i) largest = std::max(largest, std::abs(x(i)));
      const float scale = largest / 127;
      scales.push_back(block == 32 ? AsHalf(scale) : scale);
      for (int64_t i = first; i < first + block; ++i) {
        steps.push_back(scale == 0 ? 0 : std::round(x(i) / scale));
        if (i % 32 == 0) sums.push_back(0);
        sums.back() += sums_before_rounding ? x(i) : steps.back() * scale;
      }
    }
    // That such a sum can overflow is one of the seeded faults.
    for (float& sum : sums) sum = block == 32 && std::isfinite(AsHalf(sum)) ? AsHalf(sum) : sum;
  }

  int64_t block;
  std::vector<float> steps;
  std::vector<float> scales;
  std::vector<float> sums;
};

void GgmlMatMul(Run& run, bool gpu) {
  const opcert_type type = run["w"].type;
  const bool long_blocks = !gpu && opcert_block_values(type) == 256;
  run.Declare("activations", "int8");
  run.Declare("activation_block", long_blocks ? "256" : "32");
  run.Declare("activation_scale", long_blocks ? "f32" : "f16");
  const Int8Activations x(run["x"], long_blocks ? 256 : 32, gpu);
  // These take the zero point or the minimum from the stored sums, and the rest from the steps.
  const bool by_sums = type == OPCERT_Q4_1 || type == OPCERT_Q4_K || type == OPCERT_Q5_K ||
                       (gpu && (type == OPCERT_Q4_0 || type == OPCERT_Q5_0));
  const int64_t k = run.Int("k");
  Array& y = run.Out();
  for (int64_t column = 0; column < y.Size(1); ++column) {
    const GgufRow w = ReadGgufRow(run, column);
    for (int64_t row = 0; row < y.Size(0); ++row) {
      float total = 0;
      for (int64_t first = 0; first < k; first += kSumGroup) {
        const int64_t at = row * k + first;
        float products = 0;
        float steps = 0;
        for (int64_t i = 0; i < kSumGroup; ++i) {
          products += x.steps[at + i] * w.codes[first + i];
          steps += x.steps[at + i];
        }
        const float scale = x.scales[at / x.block];
        const float sum = !by_sums ? steps * scale : first % 32 == 0 ? x.sums[at / 32] : 0;
        total += w.scales[first / kSumGroup] * (products * scale - w.zero * sum) +
                 w.minimums[first / kSumGroup] * sum;
      }
      y[row * y.Size(1) + column] = total;
    }
  }
}

float AsStored(float value, opcert_type type) {
  if (type == OPCERT_F16) return AsHalf(value);
  return type == OPCERT_BF16 ? opcert_from_bf16(opcert_to_bf16(value)) : value;
}

// The bias comes after the sum is rounded to y's type.
template <class Sum>
void StoreThenAddBias(Run& run, Sum sum) {
  const Array* bias = run.Has("bias") ? &run["bias"] : nullptr;
  FillMatrix(run.Out(), [&](int64_t row, int64_t column) {
    return AsStored(sum(row, column), run.Out().type) + (bias ? (*bias)(column) : 0);
  });
}

// Dequantized in f16 arithmetic.
std::vector<double> HalfWeights(const Run& run) {
  std::vector<double> weights;
  if (opcert_block_bytes(run["w"].type) > 0) {
    for (int64_t row = 0; row < run.Int("n"); ++row) {
      const GgufRow w = ReadGgufRow(run, row);
      for (int64_t i = 0; i < std::ssize(w.codes); ++i) {
        weights.push_back(AsHalf(AsHalf(w.scales[i / kSumGroup]) * (w.codes[i] - w.zero) +
                                 AsHalf(w.minimums[i / kSumGroup])));
      }
    }
    return weights;
  }
  const ScaledMatrix w(run, "w");
  for (int64_t i = 0; i < std::ssize(w.elements); ++i) {
    weights.push_back(
        AsHalf(w.elements[i] * AsHalf(w.Scale(i / w.length, i % w.length) * w.tensor_scale)));
  }
  return weights;
}

void HalfMatMul(Run& run) {
  run.Declare("operands", "f16");
  run.Declare("accumulator_rounding", "truncate");
  std::vector<double> x = run["x"].values;
  for (double& value : x) value = AsHalf(static_cast<float>(value));
  const std::vector<double> w = HalfWeights(run);
  const int64_t k = run.Int("k");
  constexpr calibration::TensorCore kCore{16, 25, -14};
  StoreThenAddBias(run, [&](int64_t row, int64_t column) {
    return static_cast<float>(kCore.Dot(std::span(x).subspan(row * k, k), &w[column * k], 0));
  });
}

// Hopper keeps 13 fraction bits of the aligned terms, and of the result of each step.
float Fp8Sum(std::span<const double> x, const double* w) {
  constexpr calibration::TensorCore kCore{32, 13, -6};
  float sum = 0;
  for (int64_t first = 0; first < std::ssize(x); first += kCore.terms) {
    const int64_t count = std::min(kCore.terms, std::ssize(x) - first);
    sum = static_cast<float>(kCore.Dot(x.subspan(first, count), w + first, sum));
    sum = opcert_float_from_bits(opcert_float_bits(sum) >> 10 << 10);
  }
  return sum;
}

void Fp8MatMul(Run& run, bool promotes) {
  if (run["x"].type != OPCERT_E4M3FN || run["w"].type != OPCERT_E4M3FN) {
    throw kernels::Unsupported("a type other than e4m3fn");
  }
  run.Declare("accumulator", "e8m13");
  run.Declare("accumulator_rounding", "truncate");
  if (promotes) run.Declare("sum_depth", "128");
  const ScaledMatrix x(run, "x");
  const ScaledMatrix w(run, "w");
  const std::span<const double> x_values = run["x"].values;
  const std::span<const double> w_values = run["w"].values;
  const int64_t k = x.length;
  StoreThenAddBias(run, [&](int64_t row, int64_t column) {
    float total = 0;
    for (int64_t first = 0, count = 0; first < k; first += count) {
      count = std::min({k - first, w.block_columns - first % w.block_columns, promotes ? 128 : k});
      total += Fp8Sum(x_values.subspan(row * k + first, count), &w_values[column * k + first]) *
               x.Scale(row, first) * w.Scale(column, first);
    }
    return total;
  });
}

}  // namespace

Family ProductMethods() {
  const auto promoted = [](Run& run) { Fp8MatMul(run, true); };
  return {.methods = {
              {"ggml_cpu",
               "int8 activations by 32, or by 256 for the K types",
               {{"gguf_matmul", [](Run& run) { GgmlMatMul(run, false); }}}},
              {"ggml_gpu",
               "int8 activations by 32, and zero points applied to their exact sums",
               {{"gguf_matmul", [](Run& run) { GgmlMatMul(run, true); }}}},
              {"half_weights",
               "weights dequantized in f16, and multiplied on tensor cores",
               {{"gguf_matmul", HalfMatMul},
                {"fp8_weight_matmul", HalfMatMul},
                {"mx_weight_matmul", HalfMatMul},
                {"nvfp4_weight_matmul", HalfMatMul}}},
              {"h100_fp8",
               "fp8 tensor cores, whose sums never move to f32",
               {{"fp8_matmul", [](Run& run) { Fp8MatMul(run, false); }}}},
              {"h100_fp8_promoted",
               "fp8 tensor cores, whose sums move to f32 every 128 terms",
               {{"fp8_matmul", promoted}, {"block_scaled_matmul", promoted}}},
          }};
}

}  // namespace opcert::library
