#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "backends/calibration/library/families.h"

namespace opcert::library {

Family FusedProducts();
Family ScaledProducts();
Family GgufProducts();
Family ProductMethods();

inline float AsHalf(float value) { return opcert_from_f16(opcert_to_f16(value)); }

inline std::vector<float> Floats(const Array& array) {
  return {array.values.begin(), array.values.end()};
}

// In lanes, as a vector unit sums.
inline float Dot(const float* x, const float* w, int64_t terms) {
  constexpr int kLanes = 4;
  std::array<float, kLanes> even{};
  std::array<float, kLanes> odd{};
  int64_t i = 0;
  for (; i + 2 * int64_t{kLanes} <= terms; i += 2 * int64_t{kLanes}) {
    for (int lane = 0; lane < kLanes; ++lane) even[lane] += x[i + lane] * w[i + lane];
    for (int lane = 0; lane < kLanes; ++lane)
      odd[lane] += x[i + kLanes + lane] * w[i + kLanes + lane];
  }
  for (int lane = 0; lane < kLanes; ++lane) even[lane] += odd[lane];
  float sum = (even[0] + even[1]) + (even[2] + even[3]);
  for (int64_t rest = 0; rest < terms % (2 * int64_t{kLanes}); ++rest)
    sum += x[i + rest] * w[i + rest];
  return sum;
}

// Calls element(row, column) for each of y's.
template <class Element>
void FillMatrix(Array& y, Element element) {
  for (int64_t row = 0; row < y.Size(0); ++row) {
    for (int64_t column = 0; column < y.Size(1); ++column) {
      y[row * y.Size(1) + column] = element(row, column);
    }
  }
}

}  // namespace opcert::library
