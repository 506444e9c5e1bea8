// The errors of convolutions that transform their operands, and so mix elements that do not meet.
#pragma once

#include "reference/bounds/arithmetic.h"

namespace opcert {

// One filter against the channels of one image, with a size r for each channel.
struct Reach {
  int64_t channels = 0;
  double sum = 0;      // Of r.
  double squares = 0;  // Of r squared.
};

struct WinogradData {
  double granule = 0;          // Of every term.
  double largest_product = 0;  // max|x| times max|w|.
  bool random_signs = false;
};

// r is max|x| times the filter's absolute sum.
Spread WinogradError(const Arithmetic& arithmetic, const WinogradData& data, const Reach& reach,
                     double bias);
// r is the product of the 2-norms of x and the filter. The transform has at most `points` points.
Spread FourierError(const Arithmetic& arithmetic, const Reach& reach, double points);

}  // namespace opcert
