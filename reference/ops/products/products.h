// What the family's ops share. In all of them x is [m, k], and w is [n, k] as in a linear layer.
#pragma once

#include <vector>

#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {

std::vector<OpSpec> FusedProductOps();
std::vector<OpSpec> ScaledProductOps();
std::vector<OpSpec> MicroscaledProductOps();
std::vector<OpSpec> GgufOps();

inline TypeSpec OutputTypes() { return {"Out", {"f32", "f16", "bf16"}}; }

inline Value Project(const Value& x, const Value& w, const Value& bias, ElementType type) {
  return MatMul(x, w, {.transpose_w = true, .bias = bias, .type = type});
}

// How many rows and columns of a matrix share one scale. Those at its far edges may be fewer.
struct ScaleBlock {
  Shape ScalesOf(const Value& matrix) const {
    return {(matrix.size(0) + rows - 1) / rows, (matrix.size(1) + columns - 1) / columns};
  }

  int64_t rows;
  int64_t columns;
};

// The matrix that q stands for. If there are zero points, each row has one.
Value DequantizeBlocks(const Value& q, const Value& scales, ScaleBlock block,
                       const Value& zero_points = {});

}  // namespace opcert
