// Drawing, describing and simplifying the window of a convolution or a pooling op.
#pragma once

#include <vector>

#include "generators/case/op_generator.h"
#include "reference/dense/window_axis.h"

namespace opcert {

// Sets k, stride, dilation and pad: a shape that engines special-case, often disturbed. Returns the
// number of taps. `padding_only` admits windows that hold no real element.
int64_t DrawWindow(Dice& dice, Budget budget, bool padding_only, Params& params);
// The input size along axis 0 (rows) or 1 (columns) that gives about this many outputs.
int64_t InputSizeFor(Dice& dice, const Params& params, size_t axis, int64_t outputs);
// The same two, apart from any keys. `first_window` is the span less the padding.
WindowAxes DrawWindowAxes(Dice& dice, Budget budget, bool padding_only);
int64_t InputSizeFor(Dice& dice, int64_t first_window, int64_t stride, int64_t outputs);

// Top, left, bottom and right, whatever the padding mode.
const Shape& ResolvedPads(const Signature& signature);
void AddWindowFeatures(const Params& params, const Signature& signature, Features& features);
// Steps that move the window together with the input.
void AddSimplerWindows(const Params& params, std::vector<Params>& steps);
// Makes the kernel larger than the padded input.
void SpoilWindow(Dice& dice, Params& params);

}  // namespace opcert
