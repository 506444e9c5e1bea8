// Data patterns that reach the whole of a type. docs/case-line.md describes them.
#pragma once

#include <string_view>

#include "generators/data/random.h"
#include "reference/op/params.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// The bits of an integer type's largest value.
int MagnitudeBits(ElementType type);

// Fills the tensor if the case's pattern is binades, landmarks, halves, close or scaled. The last
// leaves room for a sum of so many `terms`.
void FillDomain(const Params& params, int64_t terms, Tensor& tensor);

}  // namespace opcert
