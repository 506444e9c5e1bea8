// Products of int8, fp8, MX and NVFP4 matrices. Each block is summed unscaled, and then scaled.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "backends/calibration/library/products/products.h"
#include "backends/calibration/library/products/scaled_matrix.h"

namespace opcert::library {
namespace {

// What a decoder gives that takes the exponent field 0 for a normal number's.
void DecodeSubnormalsAsNormal(float least_normal, bool zero_too, std::vector<float>& values) {
  for (float& value : values) {
    if (!(std::abs(value) < least_normal) || (value == 0 && !zero_too)) continue;
    value = std::copysign((least_normal + std::abs(value)) / 2, value);
  }
}

class ScaledProduct {
 public:
  explicit ScaledProduct(Run& run) : run_(run), x_(run, "x"), w_(run, "w") {
    for (int64_t row = 0; run.Has("x_zero_point") && row < run.Int("n"); ++row) {
      w_sums_.push_back(
          static_cast<int64_t>(std::accumulate(w_.Row(row), w_.Row(row) + w_.length, 0.0)));
    }
    if (run.Faulty("e4m3_subnormals_as_normal") && run["w"].type == OPCERT_E4M3FN) {
      DecodeSubnormalsAsNormal(0x1p-6F, false, w_.elements);
    }
    if (run.Faulty("e2m1_zero_exponent_as_normal") && run["w"].type == OPCERT_E2M1 &&
        run["x"].type == OPCERT_BF16) {
      DecodeSubnormalsAsNormal(1, true, w_.elements);
    }
    if (run.Faulty("nvfp4_subnormal_scales_as_normal")) {
      DecodeSubnormalsAsNormal(0x1p-6F, false, w_.scales);
    }
  }

  void Compute() {
    const Array* bias = run_.Has("bias") ? &run_["bias"] : nullptr;
    const Array* zero_points = run_.Has("x_zero_point") ? &run_["x_zero_point"] : nullptr;
    const bool unit_zero = zero_points && run_.Faulty("static_zero_point_taken_as_one") &&
                           run_.Word("x_scaling") == "tensor";
    const bool narrows_first =
        run_.Faulty("nvfp4_narrows_before_tensor_scale") && run_.Out().type == OPCERT_F16;
    FillMatrix(run_.Out(), [&](int64_t row, int64_t column) {
      const float zero = unit_zero ? 1 : zero_points ? (*zero_points)(row) : 0;
      const float sum = Sum(row, column, zero);
      const float y = (narrows_first ? AsHalf(sum) : sum) * (x_.tensor_scale * w_.tensor_scale);
      return bias ? y + (*bias)(column) : y;
    });
  }

 private:
  float Sum(int64_t row, int64_t column, float zero) const {
    const int64_t k = x_.length;
    const float* x_scales = x_.ScalesOf(row);
    const float* w_scales = w_.ScalesOf(swizzled_ ? column / 256 * 128 + column % 128 : column);
    float total = 0;
    for (int64_t first = 0, block = 0; first < k;
         first += w_.block_columns, block += !stuck_scales_) {
      const int64_t end = std::min(k, first + w_.block_columns);
      const float scale = (x_scales ? x_scales[block] : 1) * w_scales[block];
      total += Block(row, column, zero, first, end) * (end == k && drops_last_scale_ ? 1 : scale);
    }
    if (overruns_ && row + 1 < run_.Out().Size(0) && column + 1 < run_.Out().Size(1)) {
      total += Block(row + 1, column + 1, 0, 0, 16) * w_.Scale(column + 1, 0);
    }
    return total;
  }

  float Block(int64_t row, int64_t column, float zero, int64_t first, int64_t end) const {
    const float* x = x_.Row(row);
    const float* w = w_.Row(column);
    if (!integers_) return Dot(x + first, w + first, end - first);
    // So many products of bytes add up exactly in a float.
    constexpr int64_t kExactTerms = 1024;
    int64_t sum = 0;
    for (int64_t i = first; i < end; i += kExactTerms) {
      sum += static_cast<int64_t>(Dot(x + i, w + i, std::min(kExactTerms, end - i)));
    }
    return static_cast<float>(zero == 0 ? sum : sum - static_cast<int64_t>(zero) * w_sums_[column]);
  }

  Run& run_;
  ScaledMatrix x_;
  ScaledMatrix w_;
  std::vector<int64_t> w_sums_;  // Of each row, which is one block, if x has zero points.
  bool integers_ = run_["x"].type == OPCERT_S8;
  bool drops_last_scale_ = run_.Faulty("last_scale_block_unscaled") && x_.length % 64 == 0 &&
                           x_.length % w_.block_columns != 0;
  bool stuck_scales_ = run_.Faulty("tile_spans_scale_blocks") && w_.block_columns < 64;
  bool swizzled_ = run_.Faulty("swizzled_tile_picks_scales") && run_.Out().Size(0) > 64;
  bool overruns_ =
      run_.Faulty("nvfp4_half_tile_overruns") && x_.length % 32 == 16 && run_.Out().Size(0) >= 32;
};

void Scaled(Run& run) { ScaledProduct(run).Compute(); }

}  // namespace

Family ScaledProducts() {
  return {.kernels = {{"fp8_matmul", Scaled},
                      {"int8_matmul", Scaled},
                      {"block_scaled_matmul", Scaled},
                      {"fp8_weight_matmul", Scaled},
                      {"mx_matmul", Scaled},
                      {"mx_weight_matmul", Scaled},
                      {"nvfp4_matmul", Scaled},
                      {"nvfp4_weight_matmul", Scaled}},
          .faults = {
              {"static_zero_point_taken_as_one", "int8_matmul",
               "with one scale for x, the sums of w are subtracted without the zero point's factor",
               "https://github.com/vllm-project/vllm/pull/10292"},
              {"last_scale_block_unscaled", "block_scaled_matmul",
               "a last, shorter block gets no scale if it is whole tiles of 64",
               "https://github.com/pytorch/FBGEMM/issues/6159"},
              {"tile_spans_scale_blocks", "block_scaled_matmul",
               "the scales never advance where a block is shorter than a tile of 64",
               "https://github.com/sgl-project/sglang/issues/39626"},
              {"swizzled_tile_picks_scales", "block_scaled_matmul",
               "with several tiles of 64 by 128 each way, scales follow the launch's coordinates",
               "https://github.com/NVIDIA/cutlass/pull/3394"},
              {"e4m3_subnormals_as_normal", "fp8_weight_matmul",
               "subnormal e4m3 weights are decoded with a hidden one",
               "https://github.com/ooples/AiDotNet.Tensors/pull/801"},
              {"e2m1_zero_exponent_as_normal", "mx_weight_matmul",
               "on the way to bf16, 0 becomes 0.5 and 0.5 becomes 0.75",
               "https://github.com/tile-ai/tilelang/issues/2704"},
              {"nvfp4_subnormal_scales_as_normal", "nvfp4_matmul",
               "subnormal block scales are decoded with a hidden one",
               "https://github.com/local-inference-lab/b12x/pull/388"},
              {"nvfp4_half_tile_overruns", "nvfp4_weight_matmul",
               "from 32 rows, a last tile of 16 terms runs on into the next rows",
               "https://github.com/ml-explore/mlx/pull/3912"},
              {"nvfp4_narrows_before_tensor_scale", "nvfp4_weight_matmul",
               "the sum is narrowed to f16 before the tensor's scale, and overflows",
               "https://github.com/vllm-project/vllm/pull/37135"},
          }};
}

}  // namespace opcert::library
