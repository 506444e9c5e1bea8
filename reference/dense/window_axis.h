// One axis of a window that slides over a tensor.
#pragma once

#include <cstdint>
#include <vector>

namespace opcert {

struct WindowAxis {
  int64_t input = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t output = 1;

  int64_t Span() const { return (kernel - 1) * dilation + 1; }
  // The input position under a tap, which may lie in the padding.
  int64_t Position(int64_t out, int64_t tap) const {
    return out * stride - pad_begin + tap * dilation;
  }
  // How many taps lie before `position`.
  int64_t TapsBefore(int64_t out, int64_t position) const {
    const int64_t distance = position - Position(out, 0);
    if (distance <= 0) return 0;
    return distance >= Span() ? kernel : (distance + dilation - 1) / dilation;
  }
  // Taps from FirstTap up to, not including, EndTap are on real elements.
  int64_t FirstTap(int64_t out) const { return TapsBefore(out, 0); }
  int64_t EndTap(int64_t out) const { return TapsBefore(out, input); }

  bool HasEmptyWindow() const {
    for (int64_t out = 0; out < output; ++out) {
      if (FirstTap(out) == EndTap(out)) return true;
    }
    return false;
  }
};

using WindowAxes = std::vector<WindowAxis>;

}  // namespace opcert
