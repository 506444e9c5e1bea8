// Products of a few rows with a matrix that is read where it lies, in its own type.
#pragma once

#include "kernels/cpu/kernel.h"

namespace opcert::kernels::cpu {

// With more rows than this, it pays to widen and pack even weights that fit in no cache.
inline constexpr int64_t kMostStreamedRows = 32;

// One scale for each block of a matrix [filter][depth].
struct BlockScales {
  const float* values = nullptr;  // Null for none.
  int64_t filters = INT64_MAX, depth = INT64_MAX;
  int64_t stride = 0;

  float At(int64_t filter, int64_t k) const {
    return values ? values[filter / filters * stride + k / depth] : 1;
  }
};

struct StreamedProduct {
  const float* x;  // [rows][depth].
  const Tensor& w;
  int64_t rows, depth, filters;
  float* y;  // [rows][filters].
};

// y += x w^T, where w is [filters][depth].
void AddDotProducts(Engine& engine, const StreamedProduct& product, const BlockScales& scales = {});
// y += x w, where w is [depth][filters].
void AddBlendedRows(Engine& engine, const StreamedProduct& product);

// Sets each row of y to the bias, or to zeros if that is null.
void FillWithBias(const float* bias, int64_t rows, int64_t filters, float* y);

}  // namespace opcert::kernels::cpu
