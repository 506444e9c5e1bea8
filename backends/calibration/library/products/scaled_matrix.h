#pragma once

#include <string>
#include <vector>

#include "backends/calibration/library/run.h"

namespace opcert::library {

// The input x or w of a product, and its scales if it has any.
struct ScaledMatrix {
  ScaledMatrix(const Run& run, const std::string& name)
      : elements(run[name].values.begin(), run[name].values.end()),
        length(run[name].Size(1)),
        block_columns(length) {
    const std::string_view op = run.call.op;
    if (op.starts_with("mx")) block_columns = 32;
    if (op.starts_with("nvfp4")) block_columns = 16;
    if (op == "block_scaled_matmul") {
      block_rows = name == "w" ? run.Int("block_n") : 1;
      block_columns = run.Int("block_k");
    } else if (op == "fp8_weight_matmul" && run.Word("w_scaling") == "block") {
      block_rows = block_columns = 128;
    }
    if (run.Has((name + "_tensor_scale").c_str())) tensor_scale = run[name + "_tensor_scale"](0);
    if (!run.Has((name + "_scale").c_str())) return;
    const Array& given = run[name + "_scale"];
    scales.assign(given.values.begin(), given.values.end());
    blocks_in_row = given.Size(1);
    if (given.Size(0) == 1) block_rows = run[name].Size(0);
  }

  const float* Row(int64_t row) const { return &elements[row * length]; }
  const float* ScalesOf(int64_t row) const {
    return scales.empty() ? nullptr : &scales[row / block_rows * blocks_in_row];
  }
  float Scale(int64_t row, int64_t column) const { return ScalesOf(row)[column / block_columns]; }

  std::vector<float> elements;
  std::vector<float> scales;
  float tensor_scale = 1;
  int64_t length;
  int64_t block_rows = 1;
  int64_t block_columns;
  int64_t blocks_in_row = 1;
};

}  // namespace opcert::library
