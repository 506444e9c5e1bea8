// A few elements that decide a long reduction. Among equal terms, the loss of a short stretch lies
// within the rounding of the rest, or misses the maximum.
#pragma once

#include "generators/data/random.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// Whether a position of a run has one: the first, the last, and two that the stream chooses.
bool IsNeedle(Random random, int64_t length, int64_t position);

// Makes those of each run of `length` elements from `height` to twice that.
void PlantNeedles(int64_t length, double height, Random random, Tensor& tensor);

}  // namespace opcert
