// The ops that opcert ships, in the order that it lists and sweeps them.
#pragma once

#include "reference/op/op.h"
#include "reference/spec/op_spec.h"

// NAMEOp() defines each. A TUNED op has a generator of its own, NAMEGenerator() in generators/ops/.
// That of a DERIVED op follows from its signature.
#define OPCERT_BUILT_IN_OPS(TUNED, DERIVED) \
  TUNED(Conv2d)                             \
  TUNED(ConvTranspose2d)                    \
  TUNED(FullyConnected)                     \
  TUNED(Matmul)                             \
  TUNED(MaxPool2d)                          \
  TUNED(AvgPool2d)                          \
  TUNED(GroupNorm)                          \
  TUNED(LayerNorm)                          \
  TUNED(RmsNorm)                            \
  TUNED(Softmax)                            \
  TUNED(Attention)                          \
  TUNED(Quantize)                           \
  TUNED(Dequantize)                         \
  TUNED(QuantParams)                        \
  DERIVED(AddRmsNorm)                       \
  DERIVED(BiasGelu)

namespace opcert {

#define OPCERT_DECLARE_OP(name) Op name##Op();
#define OPCERT_DECLARE_SPEC(name) OpSpec name##Op();
OPCERT_BUILT_IN_OPS(OPCERT_DECLARE_OP, OPCERT_DECLARE_SPEC)
#undef OPCERT_DECLARE_OP
#undef OPCERT_DECLARE_SPEC

}  // namespace opcert
