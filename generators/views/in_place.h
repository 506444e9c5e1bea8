// Whether a kernel could sensibly write an op's outputs over its inputs.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// True if a row of each output needs no more than a row of each input, as in a norm or an
// activation, and unlike a product or a transpose.
bool WorksRowByRow(const Outputs& outputs);

}  // namespace opcert
