// Sums, means and maxima, over whole axes or over sliding windows.
#pragma once

#include "reference/dense/window_axis.h"
#include "reference/program/value.h"

namespace opcert {

// The axis stays, with the size 1. A sum of integers has at least 32 bits, and their mean is an
// f32.
Value Sum(const Value& x, int64_t axis);
Value Mean(const Value& x, int64_t axis);
Value Max(const Value& x, int64_t axis);
Value Min(const Value& x, int64_t axis);

enum class Pooling : uint8_t {
  kMax,
  kSum,
  kMean,        // Of the real elements.
  kPaddedMean,  // The declared padding counts as zeros.
};

// `window` covers the last axes of x. Each of its positions must hold a real element.
Value Pool(Pooling pooling, const Value& x, const WindowAxes& window);
// What a mean divides by, for each position of the window.
std::vector<double> Divisors(Pooling pooling, const WindowAxes& window);

}  // namespace opcert
