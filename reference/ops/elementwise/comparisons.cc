// The ops that compare elements, or choose between them.
#include "reference/ops/elementwise/signatures.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Value NotEqual(const Value& a, const Value& b) { return Less(Equal(a, b), 1); }
Value Greater(const Value& a, const Value& b) { return Less(b, a); }
Value LessEqual(const Value& a, const Value& b) { return Less(0, Less(a, b) + Equal(a, b)); }
Value GreaterEqual(const Value& a, const Value& b) { return LessEqual(b, a); }

OpSpec WhereOp() {
  return {
      .name = "where",
      .summary = "y = a where the condition holds, and else b.",
      .follows = "ONNX Where",
      .inputs = {{"condition", "bool[...]"}, {"a", "T[...] broadcast"}, {"b", "T[...] broadcast"}},
      .types = {FloatsAndIntegers()},
      .define = [](const OpArguments& in) -> Outputs {
        return {Where(in["condition"], in["a"], in["b"])};
      }};
}

OpSpec ClampOp() {
  return {.name = "clamp",
          .summary = "y = min(max(x, low), high), which is high where low > high.",
          .follows = "ONNX Clip, with limits that broadcast as in PyTorch",
          .inputs = {{"x", "T[...]"}, {"low", "T[...] broadcast"}, {"high", "T[...] broadcast"}},
          .types = {FloatsAndIntegers()},
          .define = [](const OpArguments& in) -> Outputs {
            return {Minimum(Maximum(in["x"], in["low"]), in["high"])};
          }};
}

}  // namespace

std::vector<OpSpec> ComparisonOps() {
  const std::string as_bool = ", as a bool. It is false if either is NaN.";
  const std::string nan_wins = " NaN wins, unless the backend declares nan_in_max=ignore.";
  return {
      OfTwoElements({"equal", "y = (a == b)" + as_bool, "ONNX Equal"}, Equal),
      OfTwoElements(
          {"not_equal", "y = (a != b), as a bool. It is true if either is NaN.", "PyTorch ne"},
          NotEqual),
      OfTwoElements({"less", "y = (a < b)" + as_bool, "ONNX Less"}, Less),
      OfTwoElements({"less_equal", "y = (a <= b)" + as_bool, "ONNX LessOrEqual"}, LessEqual),
      OfTwoElements({"greater", "y = (a > b)" + as_bool, "ONNX Greater"}, Greater),
      OfTwoElements({"greater_equal", "y = (a >= b)" + as_bool, "ONNX GreaterOrEqual"},
                    GreaterEqual),
      OfTwoElements({"minimum", "y = min(a, b)." + nan_wins, "ONNX Min"}, Minimum),
      OfTwoElements({"maximum", "y = max(a, b)." + nan_wins, "ONNX Max"}, Maximum),
      WhereOp(),
      ClampOp(),
  };
}

}  // namespace opcert
