// The ops that work along one axis of one tensor.
#include "reference/ops/elementwise/signatures.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

OpSpec AlongAxis(Meaning meaning, Value (*function)(const Value& x, int64_t axis),
                 std::vector<TypeSpec> types = {}) {
  return {.name = std::move(meaning.name),
          .summary = std::move(meaning.summary),
          .follows = std::move(meaning.follows),
          .inputs = {{"x", "T[...]"}},
          .types = std::move(types),
          .attributes = {AxisAttribute()},
          .define = [function](const OpArguments& in) -> Outputs {
            return {function(in["x"], in.Int("axis"))};
          }};
}

OpSpec VarianceOp() {
  return {.name = "variance",
          .summary =
              "y = sum((x - mean(x))^2) / (count - correction) along the axis, which stays "
              "with the size 1.",
          .follows = "PyTorch var",
          .inputs = {{"x", "T[...]"}},
          .attributes = {AxisAttribute(), IntAttribute("correction", 1, 0, 1)},
          .define = [](const OpArguments& in) -> Outputs {
            return {Variance(in["x"], in.Int("axis"), in.Int("correction"))};
          }};
}

OpSpec CumSumOp() {
  return {.name = "cumsum",
          .summary =
              "Each element of y is the sum of x up to it along the axis, or with reverse "
              "from it on. With exclusive, its own term is left out.",
          .follows = "ONNX CumSum",
          .inputs = {{"x", "T[...]"}},
          .types = {FloatsAndIntegers()},
          .attributes = {AxisAttribute(), FlagAttribute("exclusive", false),
                         FlagAttribute("reverse", false)},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t axis = in.Int("axis");
            const auto turned = [&](const Value& x) {
              return in.Int("reverse") ? Flip(x, axis) : x;
            };
            const Value terms = turned(in["x"]);
            return {turned(CumSum(in.Int("exclusive") ? Pad(terms, axis, 1, -1) : terms, axis))};
          }};
}

}  // namespace

std::vector<OpSpec> AxisOps() {
  const std::string along = " of x along the axis, which stays with the size 1.";
  const std::string nan_wins = " NaN wins, unless the backend declares nan_in_max=ignore.";
  return {
      AlongAxis({"sum", "y is the sum" + along, "ONNX ReduceSum"}, Sum, {FloatsAndIntegers()}),
      AlongAxis({"mean", "y is the mean" + along, "ONNX ReduceMean"}, Mean),
      AlongAxis({"max", "y is the greatest" + along + nan_wins, "ONNX ReduceMax"}, Max,
                {FloatsAndIntegers()}),
      AlongAxis({"min", "y is the least" + along + nan_wins, "ONNX ReduceMin"}, Min,
                {FloatsAndIntegers()}),
      AlongAxis({"prod", "y is the product" + along, "ONNX ReduceProd"}, Prod,
                {FloatsAndIntegers()}),
      VarianceOp(),
      AlongAxis({"logsumexp",
                 "y = ln(sum(e^x)) along the axis, which stays with the size 1. It is finite "
                 "wherever the greatest x is, and else that.",
                 "ONNX ReduceLogSumExp"},
                LogSumExp),
      CumSumOp(),
      AlongAxis({"log_softmax",
                 "y = x - ln(sum(e^x)) along the axis, which neither overflows nor underflows.",
                 "ONNX LogSoftmax"},
                LogSoftmax),
  };
}

}  // namespace opcert
