// The part of a definition that the ops with weights share.
#pragma once

#include <functional>

#include "reference/op/op.h"
#include "reference/ops/linear/linear.h"
#include "reference/program/builder.h"

namespace opcert {

// Of a weight-only op. Each output channel is a row of w, or else a column.
Value DequantizedWeights(const Params& params, const Operands& in, bool by_rows);

// Undoes the quantization, applies `product`, and then the activation or the requantization. The
// channels are axis 0 of quantized weights, and axis 1 of the result.
Outputs DefineLinear(
    const Params& params, const Operands& in,
    const std::function<Value(const Value& x, const Value& w, const Value& bias)>& product);

// For Op::resolve: hands integer backends the range of the output as `clamp`.
void ResolveClamp(const Params& params, const Inputs& inputs, Attributes& attributes);

}  // namespace opcert
