#include <algorithm>
#include <cmath>
#include <limits>

#include "backends/calibration/library/attention/family.h"

namespace opcert::library {
namespace {

void Merge(Run& run) {
  constexpr float kNothing = -std::numeric_limits<float>::infinity();
  const Array& values = run["part_y"];
  const Array& log_sums = run["part_lse"];
  const int64_t parts = values.Size(1);
  const int64_t heads = values.Size(2);
  const int64_t width = values.Size(3);
  std::vector<float> y;
  for (int64_t row = 0; row < run.Out(1).Count(); ++row) {
    const auto at = [&](int64_t part) {
      return (row / heads * parts + part) * heads + row % heads;
    };
    float top = kNothing;
    for (int64_t part = 0; part < parts; ++part) top = std::max(top, log_sums(at(part)));
    run.Out(1)[row] = top;
    if (top == kNothing && !run.Faulty("empty_states_merge_to_nan")) continue;
    float sum = 0;
    for (int64_t part = 0; part < parts; ++part) sum += std::exp(log_sums(at(part)) - top);
    const float log_sum = top + std::log(sum);
    y.assign(width, 0);
    for (int64_t part = 0; part < parts; ++part) {
      const float weight = std::exp(log_sums(at(part)) - log_sum);
      for (int64_t i = 0; i < width; ++i) y[i] += weight * values(at(part) * width + i);
    }
    std::ranges::copy(y, &run.Out(0)[row * width]);
    run.Out(1)[row] = log_sum;
  }
}

}  // namespace

Family MergeStates() {
  return {.kernels = {{"merge_states", Merge}},
          .faults = {{"empty_states_merge_to_nan", "merge_states",
                      "where all parts are empty, minus infinity is taken from itself",
                      "https://github.com/flashinfer-ai/flashinfer/issues/4051"}}};
}

}  // namespace opcert::library
