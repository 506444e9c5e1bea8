#pragma once

#include <cstdint>

#include "backends/calibration/library/families.h"

namespace opcert::library {

Family FusedProducts();
Family ScaledProducts();
Family GgufProducts();
Family ProductMethods();

inline float AsHalf(float value) { return opcert_from_f16(opcert_to_f16(value)); }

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
