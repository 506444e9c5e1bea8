// What a kernel may do to the operands of a product before it multiplies them. These are primitives
// of their own because one such error is shared by every output that the element reaches.
#pragma once

#include <optional>

#include "reference/bounds/frame.h"

namespace opcert {

// May be narrowed to the declared `operands`.
Value Operand(const Value& x);
// Meets quantized weights, so it may be quantized too. `axis` is the one that the sum runs along,
// if there is one alone.
Value Activations(const Value& x, std::optional<size_t> axis);

// The errors that may repeat from term to term of a sum.
struct OperandLoss {
  Spread relative;
  double half_step = 0;  // Of the coarsest quantization.
};
OperandLoss LossOf(Frame& frame, const Value& operand);

}  // namespace opcert
