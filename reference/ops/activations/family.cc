#include "reference/ops/activations/formulas.h"
#include "reference/ops/built_in.h"
#include "reference/ops/elementwise/signatures.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

Value Leaky(const Value& x, const Value& slope) {
  const Value h = Widen(x);
  return Narrow(Where(Less(h, 0), h * slope, h), x.type());
}

AttributeSpec Approximation() { return WordAttribute("approximate", {"none", "tanh"}); }

Value GeluOf(const OpArguments& in, const Value& x) {
  return in.Word("approximate") == "tanh" ? GeluByTanh(x) : Gelu(x);
}

Value Half(const OpArguments& in, int64_t which) {
  return Slice(in["x"], -1, which * in.Int("n"), (which + 1) * in.Int("n"));
}

OpSpec LeakyReluOp() {
  return {.name = "leaky_relu",
          .summary = "y = alpha * x where x < 0, and else x.",
          .follows = "ONNX LeakyRelu",
          .inputs = {{"x", "T[..., n]"}},
          .attributes = {RealAttribute("alpha", 0.01, -2, 4)},
          .define = [](const OpArguments& in) -> Outputs {
            return {Leaky(in["x"], in.Real("alpha"))};
          }};
}

OpSpec PreluOp() {
  return {.name = "prelu",
          .summary = "y = slope * x where x < 0, and else x. The slope broadcasts to x.",
          .follows = "ONNX PRelu",
          .inputs = {{"x", "T[...]"}, {"slope", "T[...] gain broadcast constant"}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value y = Leaky(in["x"], in["slope"]);
            Check(y.shape() == in["x"].shape(), "the slope must broadcast to the shape of x");
            return {y};
          }};
}

OpSpec GeluOp() {
  return {.name = "gelu",
          .summary =
              "y = x / 2 * (1 + erf(x / sqrt(2))). With approximate=tanh, "
              "y = x / 2 * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x^3))).",
          .follows = "ONNX Gelu",
          .inputs = {{"x", "T[..., n]"}},
          .attributes = {Approximation()},
          .define = [](const OpArguments& in) -> Outputs {
            return {Narrow(GeluOf(in, in["x"]), in.Type("T"))};
          }};
}

OpSpec SwigluOp() {
  return {.name = "swiglu",
          .summary =
              "The first half of each row of x is the gate, and the second is up. "
              "y = silu(gate) * up, where the first factor may be rounded to T.",
          .follows = "vLLM silu_and_mul",
          .inputs = {{"x", "T[..., 2*n]"}},
          .define = [](const OpArguments& in) -> Outputs {
            return {Narrow(Silu(Half(in, 0)), in.Type("T")) * Half(in, 1)};
          }};
}

OpSpec GegluOp() {
  return {.name = "geglu",
          .summary =
              "The first half of each row of x is the gate, and the second is up. "
              "y = gelu(gate) * up, where the first factor may be rounded to T.",
          .follows = "vLLM gelu_and_mul and gelu_tanh_and_mul",
          .inputs = {{"x", "T[..., 2*n]"}},
          .attributes = {Approximation()},
          .define = [](const OpArguments& in) -> Outputs {
            return {Narrow(GeluOf(in, Half(in, 0)), in.Type("T")) * Half(in, 1)};
          }};
}

}  // namespace

OpSpec BiasGeluOp();

std::vector<OpSpec> ActivationOps() {
  return {
      BiasGeluOp(),
      OfOneElement({"relu", "y = max(x, 0).", "ONNX Relu"}, Relu),
      LeakyReluOp(),
      PreluOp(),
      GeluOp(),
      OfOneElement({"silu", "y = x * sigmoid(x).", "PyTorch silu"}, Silu),
      OfOneElement({"sigmoid", "y = 1 / (1 + e^-x).", "ONNX Sigmoid"}, Sigmoid),
      OfOneElement({"tanh", "y = tanh(x).", "ONNX Tanh"}, Tanh),
      OfOneElement({"softplus", "y = ln(1 + e^x), which is x itself where e^x would overflow.",
                    "ONNX Softplus"},
                   Softplus),
      OfOneElement(
          {"hard_swish", "y = x * clamp(x / 6 + 1 / 2, 0, 1), or x * clamp(x + 3, 0, 6) / 6.",
           "ONNX HardSwish"},
          HardSwish),
      SwigluOp(),
      GegluOp(),
  };
}

}  // namespace opcert
