#include "reference/program/builder.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

Outputs Define(const OpArguments& in) {
  const Value x = in["logits"];
  const Value target = Reshape(in["target"], {-1, 1});
  const Value ignored = Equal(target, Indices({1}, {in.Int("ignore_index")}));
  const Value logs = Widen(LogSoftmax(x));
  Value loss = -Gather(logs, -1, Where(ignored, Indices({1}, {0}), target));
  if (const double smoothing = in.Real("label_smoothing"); smoothing > 0) {
    const Value uniform = Either(LogSumExp(Widen(x)) - Mean(Widen(x), -1), -Mean(logs, -1));
    loss = (1 - Value(smoothing)) * loss + smoothing * uniform;
  }
  loss = Where(ignored, 0, loss);
  if (in.Word("reduction") != "none") loss = Sum(loss, 0);
  if (in.Word("reduction") == "mean") loss = loss / Sum(Less(ignored, 1), 0);
  return {Narrow(Reshape(loss, {-1}), x.type())};
}

}  // namespace

OpSpec CrossEntropyOp() {
  return {.name = "cross_entropy",
          .summary =
              "With p = log_softmax(logits), which may be rounded to T, and s = label_smoothing, a "
              "row's loss is "
              "-(1 - s) * p[target] - s * mean(p), or 0 if its target is ignore_index. "
              "The reduction gives their mean over the other rows, their sum, or each.",
          .follows = "PyTorch cross_entropy",
          .inputs = {{"logits", "T[m, n]"}, {"target", "I[m] index(n)"}},
          .outputs = {"loss"},
          .types = {{"I", {"s64", "s32"}}},
          .attributes = {WordAttribute("reduction", {"mean", "sum", "none"}),
                         IntAttribute("ignore_index", -100, -100, 255),
                         RealAttribute("label_smoothing", 0, 0, 1)},
          .define = Define};
}

}  // namespace opcert
