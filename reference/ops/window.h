// The sliding window that convolution and pooling share, with ONNX's output sizes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "reference/op/params.h"
#include "reference/op/signature.h"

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
  bool HasEmptyWindow() const;
};

struct Window {
  WindowAxis rows;
  WindowAxis columns;

  int64_t Taps() const { return Product({rows.kernel, columns.kernel}); }

  // Calls visit(index in the input plane, index in the kernel) for each tap on a real element.
  template <class Visit>
  void ForEachTap(int64_t out_row, int64_t out_column, Visit visit) const {
    const int64_t first_column = columns.FirstTap(out_column);
    const int64_t end_column = columns.EndTap(out_column);
    const int64_t end_row = rows.EndTap(out_row);
    for (int64_t r = rows.FirstTap(out_row); r < end_row; ++r) {
      for (int64_t c = first_column; c < end_column; ++c) {
        visit(rows.Position(out_row, r) * columns.input + columns.Position(out_column, c),
              r * columns.kernel + c);
      }
    }
  }
};

// k, stride, dilation and pad.
Schema WindowKeys();

// Reads and checks the keys, leaving the output size and SAME pads open.
Window ReadWindow(const Params& params, Signature& signature);
void AddWindowAttributes(const Params& params, const Window& window, Signature& signature);

// All of the above, with the output size of a window that slides over x. Honours `ceil`, if the op
// has that key.
Window DescribeWindow(const Params& params, Signature& signature);
Window WindowOf(const Params& params);

}  // namespace opcert
