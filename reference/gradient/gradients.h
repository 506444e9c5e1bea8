// Reverse-mode differentiation. The gradients of a program are a program too, so their values and
// their tolerances follow as any other's do.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// For each of `inputs`, in its shape and type, the gradient of the sum of every output times its
// gradient. An output's gradient must broadcast to it. A kernel may round the gradient of a value
// wherever it may round that value. Of equal maxima, the first takes the whole gradient.
//
// Throws InputError for an input that is no float, or a primitive on the way that has no rule.
Outputs Gradients(const Outputs& outputs, const Outputs& output_gradients, const Outputs& inputs);

}  // namespace opcert
