// Choices by cumulative probability, along the last axis. Where a running sum lies within its error
// of the threshold, a kernel may decide either way. The operands agree in all other axes.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// As bool, the fewest greatest elements whose sum reaches `p`, and at least one. `p` has one
// element for each row. Those that tie with the least of them may be kept too.
Value Nucleus(const Value& probabilities, const Value& p);

// For each number of `uniform`, from 0 to 1, the first position whose running sum exceeds that
// share of the row's total. One of weight 0 is never right.
Value Sample(const Value& weights, const Value& uniform,
             ElementType index_type = ElementType::kS32);

}  // namespace opcert
