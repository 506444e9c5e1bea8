// A backward op is its forward op's program, differentiated. It gets the forward op's inputs, and
// dy, the gradient of the result.
#pragma once

#include "reference/ops/built_in.h"

namespace opcert {

// The gradients of these inputs of y. The op lists dy among its derived inputs.
Outputs Backward(const Value& y, const Outputs& inputs);
// The same for a released op, which takes the type, the shape of x and the keys that the two share.
Outputs Backward(const Op& forward, const OpArguments& in,
                 std::initializer_list<std::string_view> inputs);

std::vector<OpSpec> WindowGradientOps();
std::vector<OpSpec> NormGradientOps();
std::vector<OpSpec> TransformerGradientOps();
std::vector<OpSpec> ActivationGradientOps();

}  // namespace opcert
