// The sliding window that convolution and pooling share, with ONNX's output sizes.
#pragma once

#include <cstdint>

#include "reference/dense/window_axis.h"
#include "reference/op/params.h"
#include "reference/op/signature.h"

namespace opcert {

struct Window {
  WindowAxis rows;
  WindowAxis columns;

  int64_t Taps() const { return Product({rows.kernel, columns.kernel}); }
  WindowAxes Axes() const { return {rows, columns}; }
};

// How many windows fit a padded input that holds at least one. With `ceil`, the last may hang over
// the end, if it does not start in the padding there.
int64_t SlidingOutputs(const WindowAxis& axis, bool ceil);
// The output size of a transposed convolution, with `extra` more at its end.
int64_t SpreadOutputs(const WindowAxis& axis, int64_t extra);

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
