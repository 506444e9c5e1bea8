// Convolution over any number of axes, and its transpose.
#pragma once

#include "reference/dense/window_axis.h"
#include "reference/program/value.h"

namespace opcert {

struct ConvolutionOptions {
  // One for each axis after the channels.
  WindowAxes window;
  int64_t groups = 1;
  // Each input is spread over the outputs under its window.
  bool transposed = false;
  // A kernel may leave out the terms whose weight is 0.
  bool sparse = false;
  // One for each filter. It is a term of the sum, so a kernel may start from it.
  Value bias;
};

// x is [batch, channel, ...]. w is [filter, channel of the group, ...], or if transposed
// [channel, filter of the group, ...].
Value Convolve(const Value& x, const Value& w, const ConvolutionOptions& options);

}  // namespace opcert
