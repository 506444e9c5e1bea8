// The elementwise ops and activations, with their broadcasts and strides.
#include <utility>

#include "kernels/common/walk.h"
#include "kernels/opencl/elementwise/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {
namespace {

using Function = Elementwise::Function;
static_assert(kRelu == static_cast<int>(Function::kRelu) &&
              kAdd == static_cast<int>(Function::kAdd) &&
              kPrelu == static_cast<int>(Function::kPrelu) &&
              kClamp == static_cast<int>(Function::kClamp));

template <class Stride>
Operand OperandOf(Ref data, const std::vector<WalkAxis>& axes, Stride stride_of) {
  Operand operand{.data = data, .whole = stride_of(axes[0]) == 1 && axes[0].size % 4 == 0};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    operand.strides[axis] = Narrow(stride_of(axes[axis]));
    if (axis > 0 && operand.strides[axis] % 4 != 0) operand.whole = false;
  }
  return operand;
}

void PlanFunction(int function, const Elementwise& op, Plan& plan) {
  std::vector<WalkAxis> axes = Walk(op);
  std::ranges::reverse(axes);
  if (axes.size() > kMostAxes) throw Unsupported("more than 8 axes that do not merge");
  const int64_t count = op.y.Count();
  const int64_t row_quads = CeilDiv(axes[0].size, 4);
  ElementwiseArguments a{.axes = Narrow(std::ssize(axes)),
                         .input_count = Narrow(std::ssize(op.inputs)),
                         .row_length = Narrow(axes[0].size),
                         .quads = Narrow(count / axes[0].size * row_quads),
                         .function = function,
                         .alpha = op.alpha};
  for (size_t axis = 0; axis < axes.size(); ++axis) {
    a.sizes[axis] = DivideBy(axis == 0 ? row_quads : axes[axis].size);
  }
  constexpr std::array kNames = {"the first input", "the second input", "the third input"};
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    a.inputs[i] = OperandOf(plan.Input(op.inputs[i], kNames.at(i)), axes,
                            [i](const WalkAxis& axis) { return axis.strides[i]; });
  }
  // The gaps of a view go to the device and back, so that a write into one shows.
  const bool gaps = std::cmp_greater(op.y.bytes, CeilDiv(count * ElementBits(op.y.type), 8));
  const Ref y = plan.Output(op.y, "y", gaps ? &op.y : nullptr);
  const bool nibbles = ElementBits(op.y.type) == 4;
  a.y = OperandOf(
      nibbles ? plan.Temporary(Region::Role::kScratch, count, "y in bytes", op.y.type) : y, axes,
      [](const WalkAxis& axis) { return axis.y_stride; });

  // The last input, since the first of `where` is its condition.
  const std::string defines = NumberDefines(op.inputs.back().type);
  const std::string fixed =
      plan.Fixing(count, {OPCERT_FIX(a.function), OPCERT_FIX(a.axes), OPCERT_FIX(a.input_count),
                          OPCERT_FIX(a.y.data.type), OPCERT_FIX(a.y.whole),
                          OPCERT_FIX(a.inputs[0].data.type), OPCERT_FIX(a.inputs[0].whole),
                          OPCERT_FIX(a.inputs[1].data.type), OPCERT_FIX(a.inputs[1].whole),
                          OPCERT_FIX(a.inputs[2].data.type), OPCERT_FIX(a.inputs[2].whole)});
  plan.Run({"elementwise/elementwise.cl", "elementwise", defines, fixed}, a,
           GroupsFor(CeilDiv(a.quads, fixed.empty() ? 1 : kStreamedQuads)));
  if (nibbles) {
    plan.Run({"elementwise/elementwise.cl", "pack_nibbles", defines},
             NibbleArguments{a.y.data, y, Narrow(count)}, GroupsFor(CeilDiv(count, 2)));
  }
  plan.implementation = "elementwise";
}

}  // namespace

void PlanRequest(const Elementwise& op, Plan& plan) {
  PlanFunction(static_cast<int>(op.function), op, plan);
}

void PlanBiasGelu(const Problem& p, Plan& plan) {
  PlanFunction(kBiasGelu, {.inputs = {p.x, p.bias}, .y = p.y}, plan);
}

}  // namespace opcert::kernels::opencl
