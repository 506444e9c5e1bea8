#include <algorithm>
#include <cmath>

#include "backends/calibration/library/products/gguf_rows.h"
#include "backends/calibration/library/products/products.h"

namespace opcert::library {
namespace {

constexpr int64_t kGroup = GgufRow::kGroup;

bool IsOneOf(opcert_type type, std::initializer_list<opcert_type> types) {
  return std::ranges::count(types, type) > 0;
}

// With the scale, the zero point and the minimum all outside the sum of each group.
float DotByGroups(const float* x, const float* group_sums, const GgufRow& w, int64_t terms) {
  float total = 0;
  for (int64_t group = 0; group < terms / kGroup; ++group) {
    const float products = Dot(x + group * kGroup, &w.codes[group * kGroup], kGroup);
    const float sum = group_sums[group];
    total += w.scales[group] * (products - w.zero * sum) + w.minimums[group] * sum;
  }
  return total;
}

bool HasBlockSumBeyondF16(const float* group_sums, int64_t terms) {
  for (int64_t group = 0; group < terms / kGroup; group += 2) {
    if (std::isinf(AsHalf(group_sums[group] + group_sums[group + 1]))) return true;
  }
  return false;
}

void GgufMatMul(Run& run) {
  const std::vector<float> x = Floats(run["x"]);
  std::vector<float> group_sums(x.size() / kGroup);
  for (size_t i = 0; i < x.size(); ++i) group_sums[i / kGroup] += x[i];
  const opcert_type type = run["w"].type;
  Array& y = run.Out();
  const int64_t m = y.Size(0);
  const int64_t n = y.Size(1);
  const int64_t k = run.Int("k");
  const bool in_pairs =
      run.Faulty("odd_last_block_dropped") && IsOneOf(type, {OPCERT_IQ4_NL, OPCERT_MXFP4});
  const bool misreads = run.Faulty("unaligned_rows_misread") && m == 1 && n >= 512 && n % 2 == 1 &&
                        IsOneOf(type, {OPCERT_Q4_K, OPCERT_Q5_K, OPCERT_Q8_0});
  const bool half_sums = run.Faulty("block_sum_overflows_f16") && type == OPCERT_Q4_1;
  for (int64_t column = 0; column < n; ++column) {
    const GgufRow w = ReadGgufRow(run, misreads ? std::max<int64_t>(column - 1, 0) : column);
    for (int64_t row = 0; row < m; ++row) {
      const float* sums = &group_sums[row * k / kGroup];
      y[row * n + column] = half_sums && HasBlockSumBeyondF16(sums, k)
                                ? INFINITY
                                : DotByGroups(&x[row * k], sums, w, in_pairs ? k / 64 * 64 : k);
    }
  }
}

void CopyRows(Run& run) {
  Array& y = run.Out();
  const int64_t k = y.Size(1);
  const Array* rows = run.Has("rows") ? &run["rows"] : nullptr;
  for (int64_t row = 0; row < y.Size(0); ++row) {
    const GgufRow w = ReadGgufRow(run, rows ? rows->Int(row) : row);
    for (int64_t i = 0; i < k; ++i) y[row * k + i] = w.Value(i);
  }
  if (run.Faulty("only_first_block_decoded") &&
      IsOneOf(run["w"].type, {OPCERT_Q4_K, OPCERT_Q6_K})) {
    std::fill(y.values.begin() + 256, y.values.end(), 0);
  }
}

}  // namespace

Family GgufProducts() {
  return {.kernels = {{"gguf_matmul", GgufMatMul},
                      {"gguf_dequantize", CopyRows},
                      {"gguf_get_rows", CopyRows}},
          .faults = {
              {"odd_last_block_dropped", "gguf_matmul",
               "iq4_nl and mxfp4 blocks are summed in pairs, and an odd last one is left out",
               "https://github.com/ggml-org/llama.cpp/issues/29131"},
              {"q4_k_upper_scales_in_sequence", "gguf_matmul",
               "the last four scales and minimums of q4_k are read as consecutive 6-bit fields",
               "https://github.com/paiml/trueno/issues/182"},
              {"unaligned_rows_misread", "gguf_matmul",
               "one token misreads an odd number of rows from 512 on, in q4_k, q5_k and q8_0",
               "https://github.com/ggml-org/llama.cpp/pull/28575"},
              {"block_sum_overflows_f16", "gguf_matmul",
               "for q4_1, the sum of 32 activations is kept in an f16",
               "https://github.com/ggml-org/llama.cpp/pull/21652"},
              {"subnormal_block_scale_flushed", "gguf_matmul gguf_dequantize gguf_get_rows",
               "a block whose scale is a subnormal f16 becomes zeros",
               "https://github.com/kvark/meganeura/pull/184"},
              {"only_first_block_decoded", "gguf_dequantize",
               "q4_k and q6_k return after the tensor's first block",
               "https://github.com/1bit-MONSTER/1bit-MONSTER/pull/488"},
          }};
}

}  // namespace opcert::library
