// What the ops with weights share: types, quantization, bias and the fused activation.
#pragma once

#include "reference/op/params.h"
#include "reference/op/signature.h"

namespace opcert {

enum class LinearKind : uint8_t {
  kFloat,
  kWeightOnly,  // Float activations and quantized weights.
  kInteger,
};

// wtype, per_channel, block and asym.
Schema QuantizedWeightKeys();
// bias and act.
Schema EpilogueKeys();
// clamp.
Schema IntegerOutputKeys();
// weights: whether create sees them.
Key WeightsKey();

ElementType WeightType(const Params& params);
LinearKind KindOf(const Params& params);

struct LinearShapes {
  Shape x;
  uint32_t x_reduced_axes;
  Shape w;
  uint32_t w_reduced_axes;
  Layout w_layout;
  Shape y;
  int64_t channels;  // Of the output: the length of the bias and of per-channel scales.
  int64_t reduction;
};

// Checks `oc` and `groups` against the channels of x. Returns the groups, or 1 for a bad count.
int64_t DescribeGroups(const Params& params, Signature& signature);
// Adds all tensors, and the attributes of whichever of the keys above the op has.
void DescribeLinear(const Params& params, const LinearShapes& shapes, Signature& signature);

// Adds the constant inputs NAME_scale and NAME_zero_point for the tensor x, w or y.
void AddQuantization(std::string_view tensor, const Shape& shape, Signature& signature);

}  // namespace opcert
