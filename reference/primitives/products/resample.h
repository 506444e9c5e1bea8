// A tensor's values between its elements, at fixed positions.
#pragma once

#include <vector>

#include "reference/program/value.h"

namespace opcert {

enum class Interpolation : uint8_t {
  // One element: the one below, the one above, or the nearest, with a tie going down or up.
  kFloor,
  kCeil,
  kNearestDown,
  kNearestUp,
  kLinear,
  kCubic,  // Keys's, over four elements.
};

struct ResampleAxis {
  // Element i lies at i. Beyond the ends, the end elements repeat.
  std::vector<double> positions;
  // For each, how far from it a kernel's own arithmetic may land.
  std::vector<double> slack;
};

struct ResampleOptions {
  // They cover the last axes of x.
  std::vector<ResampleAxis> axes;
  Interpolation interpolation = Interpolation::kLinear;
  double cubic_a = -0.75;
  // What lies beyond the ends has no weight, and the other weights are scaled to total 1.
  bool exclude_outside = false;
};

Value Resample(const Value& x, ResampleOptions options);

}  // namespace opcert
