#include "reference/input_error.h"
#include "reference/op/op.h"

namespace opcert {

// One line for each file in ops/.
#define OPCERT_OPS(X) \
  X(Conv2d)           \
  X(ConvTranspose2d)  \
  X(FullyConnected)   \
  X(Matmul)           \
  X(MaxPool2d)        \
  X(AvgPool2d)        \
  X(GroupNorm)        \
  X(LayerNorm)        \
  X(RmsNorm)          \
  X(Softmax)          \
  X(Attention)        \
  X(Quantize)         \
  X(Dequantize)       \
  X(QuantParams)

#define OPCERT_DECLARE(name) Op name##Op();
OPCERT_OPS(OPCERT_DECLARE)

const std::vector<Op>& AllOps() {
#define OPCERT_CALL(name) name##Op(),
  static const std::vector<Op> kOps = {OPCERT_OPS(OPCERT_CALL)};
  return kOps;
}

const Op& FindOp(std::string_view name) {
  std::vector<std::string> names;
  for (const Op& op : AllOps()) {
    if (op.name == name) return op;
    names.emplace_back(op.name);
  }
  throw InputError(UnknownName("op", name, names));
}

}  // namespace opcert
