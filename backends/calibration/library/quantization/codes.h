// What the quantizing kernels share.
#pragma once

#include <cmath>

#include "backends/calibration/library/families.h"

namespace opcert::library {

inline float TopOf(opcert_type type) {
  if (type == OPCERT_S8) return 127;
  return opcert_from_mini(type, opcert_mini_format_of(type)->largest);
}

// NaN wins.
inline float Larger(float largest, float value) {
  return std::isnan(value) || std::abs(value) > largest ? std::abs(value) : largest;
}

inline float PowerAbove(float value) { return std::exp2(std::ceil(std::log2(value))); }

Family DynamicQuantizers();
Family MicroscalingKernels();

}  // namespace opcert::library
