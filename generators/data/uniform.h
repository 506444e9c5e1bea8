#pragma once

#include "generators/data/random.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// Each element is random.Real(low, high). Most large inputs are made so, and this is vectorized.
void FillUniform(double low, double high, Random& random, Tensor& tensor);

}  // namespace opcert
