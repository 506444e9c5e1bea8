// Where `special` puts NaN or infinities.
#pragma once

#include <string_view>

#include "generators/data/random.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// `place` is head or tail, or empty for anywhere. They are few enough that most outputs stay
// finite.
void PlantNonfinite(bool nan, std::string_view place, Random random, Tensor& tensor);

}  // namespace opcert
