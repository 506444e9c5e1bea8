#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Adds the patterns `ties` and `exponents`, and keeps all data to what the result's type defines.
void RefineCast(OpGenerator& generator);

}  // namespace opcert
