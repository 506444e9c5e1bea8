// The ops that opcert ships, in the order that it lists and sweeps them.
#pragma once

#include <vector>

#include "reference/op/op.h"
#include "reference/spec/op_spec.h"

// NAMEOp() defines each of these, and it has a generator of its own: NAMEGenerator() in
// generators/ops/.
#define OPCERT_TUNED_OPS(OP)     \
  OP(Conv2d, "vision")           \
  OP(ConvTranspose2d, "vision")  \
  OP(FullyConnected, "products") \
  OP(Matmul, "products")         \
  OP(MaxPool2d, "vision")        \
  OP(AvgPool2d, "vision")        \
  OP(GroupNorm, "reductions")    \
  OP(LayerNorm, "reductions")    \
  OP(RmsNorm, "reductions")      \
  OP(Softmax, "reductions")      \
  OP(Attention, "attentions")    \
  OP(Quantize, "quantization")   \
  OP(Dequantize, "quantization") \
  OP(QuantParams, "quantization")

// NAMEOps() defines the other ops of each family, whose generators follow from their signatures. No
// family has the name of an op, since either can be asked for.
#define OPCERT_OP_FAMILIES(FAMILY)     \
  FAMILY(Elementwise, "elementwise")   \
  FAMILY(Activation, "activations")    \
  FAMILY(Reduction, "reductions")      \
  FAMILY(Selection, "selection")       \
  FAMILY(Movement, "movement")         \
  FAMILY(Attention, "attentions")      \
  FAMILY(Product, "products")          \
  FAMILY(Expert, "experts")            \
  FAMILY(Quantization, "quantization") \
  FAMILY(Recurrent, "recurrent")       \
  FAMILY(Vision, "vision")             \
  FAMILY(Gradient, "gradients")

namespace opcert {

#define OPCERT_DECLARE_OP(name, family) Op name##Op();
#define OPCERT_DECLARE_FAMILY(name, family) std::vector<OpSpec> name##Ops();
OPCERT_TUNED_OPS(OPCERT_DECLARE_OP)
OPCERT_OP_FAMILIES(OPCERT_DECLARE_FAMILY)
#undef OPCERT_DECLARE_OP
#undef OPCERT_DECLARE_FAMILY

// Joins the lists of a family's files.
std::vector<OpSpec> operator+(std::vector<OpSpec> first, std::vector<OpSpec> second);

}  // namespace opcert
