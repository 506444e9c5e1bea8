// The fewest nested loops that visit every element of an elementwise op.
#pragma once

#include <algorithm>
#include <array>

#include "kernels/common/requests.h"

namespace opcert::kernels {

struct WalkAxis {
  int64_t size = 1;
  int64_t y_stride = 0;
  std::array<int64_t, 3> strides{};  // Of each input, in elements. 0 where it repeats.
};

// At least one axis, outermost first in y's memory. Dense tensors of one shape give a single axis.
inline std::vector<WalkAxis> Walk(const Elementwise& op) {
  std::vector<WalkAxis> axes;
  const size_t rank = op.y.shape.size();
  for (size_t at = 0; at < rank; ++at) {
    if (op.y.shape[at] == 1) continue;
    WalkAxis& axis = axes.emplace_back(WalkAxis{op.y.shape[at], op.y.strides[at]});
    for (size_t i = 0; i < op.inputs.size(); ++i) {
      const Tensor& input = op.inputs[i];
      const size_t missing = rank - input.shape.size();
      if (at < missing || input.shape[at - missing] == 1) continue;
      axis.strides[i] = input.strides[at - missing];
    }
  }
  std::ranges::sort(axes, std::greater(), &WalkAxis::y_stride);

  std::vector<WalkAxis> merged;
  for (const WalkAxis& inner : axes) {
    const auto continues = [&](int64_t outer, int64_t step) { return outer == step * inner.size; };
    if (!merged.empty() && continues(merged.back().y_stride, inner.y_stride) &&
        std::ranges::equal(merged.back().strides, inner.strides, continues)) {
      merged.back() = {merged.back().size * inner.size, inner.y_stride, inner.strides};
    } else {
      merged.push_back(inner);
    }
  }
  if (merged.empty()) merged.push_back({1, 1, {1, 1, 1}});
  return merged;
}

}  // namespace opcert::kernels
