#pragma once

#include <vector>

#include "backends/calibration/library/run.h"

namespace opcert::library {

// One row of GGUF blocks. Value i is scales[i / 16] * (codes[i] - zero) + minimums[i / 16].
struct GgufRow {
  static constexpr int64_t kGroup = 16;

  float Value(int64_t i) const {
    return scales[i / kGroup] * (codes[i] - zero) + minimums[i / kGroup];
  }

  std::vector<float> codes;
  std::vector<float> scales;
  std::vector<float> minimums;
  float zero = 0;
};

// Of the input w.
GgufRow ReadGgufRow(const Run& run, int64_t row);

}  // namespace opcert::library
