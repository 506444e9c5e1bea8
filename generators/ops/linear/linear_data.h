// Data for the ops whose outputs are dot products of x and w.
#pragma once

#include "reference/op/params.h"
#include "reference/op/signature.h"

namespace opcert {

// For ops with float activations; those that take integers too add IntegerDataKeys.
Schema LinearDataKeys();
Schema IntegerDataKeys();
// The largest stored magnitude of a quantized tensor.
Key LimitKey(const char* name);

void FillLinear(const Params& params, const Signature& signature, Inputs& inputs);

// The three kinds of linear op. `terms` is the reduction length.
void FillFloatLinear(const Params& params, double terms, Inputs& inputs);
void FillWeightOnlyLinear(const Params& params, double terms, Inputs& inputs);
void FillIntegerLinear(const Params& params, double terms, Inputs& inputs);

}  // namespace opcert
