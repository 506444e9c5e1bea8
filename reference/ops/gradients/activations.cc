// The gradients of activations and of the loss. Each is its forward op, with dy as one more input.
#include "reference/ops/gradients/backward.h"
#include "reference/primitives/elementwise/finite_only.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

// For the first input. Where a formula gives NaN at an infinity, a kernel may give its limit.
OpSpec BackwardOf(const std::vector<OpSpec>& family, std::string_view name, std::string summary,
                  std::string follows) {
  OpSpec op = *std::ranges::find(family, name, &OpSpec::name);
  op.name += "_backward";
  op.summary = std::move(summary);
  op.follows = std::move(follows);
  op.outputs = {"d" + op.inputs[0].name};
  op.derived_inputs = {"dy"};
  op.define = [forward = std::move(op.define)](const OpArguments& in) -> Outputs {
    return {FiniteOnly(Backward(forward(in)[0], {in.inputs[0].second})[0])};
  };
  return op;
}

// The tanh form is clamped, which hides the NaN that a kernel's own formula gives at an infinity.
OpSpec OpenAtInfinity(OpSpec op) {
  op.define = [earlier = std::move(op.define)](const OpArguments& in) -> Outputs {
    const Value x = in["x"];
    return {Where(Less(Abs(x), kInfinity), earlier(in)[0], FiniteOnly(x))};
  };
  return op;
}

}  // namespace

std::vector<OpSpec> ActivationGradientOps() {
  const std::vector<OpSpec> activations = ActivationOps();
  return {
      OpenAtInfinity(BackwardOf(
          activations, "gelu",
          "dx = dy * (c + x * c'), where gelu(x) = x * c(x) in the form that approximate "
          "names.",
          "PyTorch gelu_backward")),
      BackwardOf(activations, "swiglu",
                 "The first half of each row of x is the gate, and the second is up. With s = "
                 "sigmoid(gate), the halves of dx are dy * up * s * (1 + gate * (1 - s)) and dy * "
                 "gate * s.",
                 "PyTorch silu and mul, by autograd"),
      BackwardOf(
          ReductionOps(), "cross_entropy",
          "With s = label_smoothing, a row of dlogits is g * (softmax(logits) - s / n), less "
          "g * (1 - s) at the target, or 0 if that is ignore_index. dy has the shape of the "
          "loss: g is the row's own element, the only one for a sum, or that over the rows "
          "that are not ignored for a mean.",
          "PyTorch cross_entropy, by autograd"),
  };
}

}  // namespace opcert
