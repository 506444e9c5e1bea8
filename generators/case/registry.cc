#include "generators/case/op_generator.h"

namespace opcert {

// One line for each file in ops/.
#define OPCERT_GENERATORS(X) \
  X(Conv2d)                  \
  X(ConvTranspose2d)         \
  X(FullyConnected)          \
  X(Matmul)                  \
  X(MaxPool2d)               \
  X(AvgPool2d)               \
  X(GroupNorm)               \
  X(LayerNorm)               \
  X(RmsNorm)                 \
  X(Softmax)                 \
  X(Attention)               \
  X(Quantize)                \
  X(Dequantize)              \
  X(QuantParams)

#define OPCERT_DECLARE(name) OpGenerator name##Generator();
OPCERT_GENERATORS(OPCERT_DECLARE)

namespace {

Schema RunKeys(const Op& op) {
  Schema keys = {OptionalWordKey("special", {"nan", "inf", "subnormal"}),
                 IntKey("seed", 0, 0, INT64_MAX),
                 WordKey("guard", {"after", "before"}),
                 WordKey("poison", {"nan", "huge"}),
                 IntKey("misalign", 0, 0, 15),
                 IntKey("repeat", 1, 1, 10000),
                 FlagKey("rerun", false)};
  for (const Key& key : op.keys) {
    if (!key.resizable) continue;
    keys.push_back({.name = std::string(kThen) + key.name,
                    .kind = key.kind,
                    .min = key.min,
                    .max = key.max,
                    .length = key.length});
  }
  return keys +
         Schema{OptionalKey("within", Key::Kind::kReal), WordKey("expect", {"valid", "invalid"})};
}

CaseKind KindFor(const OpGenerator& generator) {
  const Op& op = FindOp(generator.op);
  return {&op, generator, op.keys + generator.data_keys + RunKeys(op)};
}

}  // namespace

const std::vector<CaseKind>& AllCaseKinds() {
#define OPCERT_CALL(name) KindFor(name##Generator()),
  static const std::vector<CaseKind> kKinds = {OPCERT_GENERATORS(OPCERT_CALL)};
  return kKinds;
}

const CaseKind& FindCaseKind(std::string_view op) {
  const Op* found = &FindOp(op);
  const std::vector<CaseKind>& kinds = AllCaseKinds();
  return kinds.at(std::find_if(kinds.begin(), kinds.end(),
                               [&](const CaseKind& kind) { return kind.op == found; }) -
                  kinds.begin());
}

}  // namespace opcert
