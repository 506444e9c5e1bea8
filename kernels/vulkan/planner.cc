#include "kernels/vulkan/planner.h"

#include <algorithm>

#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {
namespace {

void PlanOp(Planning& planning) {
  switch (planning.problem.op) {
    case OpKind::kConv2d:
      return FitsWindowKernel(planning.problem) ? PlanWindow(planning) : PlanLinear(planning);
    case OpKind::kConvTranspose2d:
    case OpKind::kFullyConnected:
    case OpKind::kMatmul:
      return PlanLinear(planning);
    case OpKind::kMaxPool2d:
    case OpKind::kAvgPool2d:
      return PlanWindow(planning);
    case OpKind::kGroupNorm:
    case OpKind::kLayerNorm:
    case OpKind::kRmsNorm:
    case OpKind::kSoftmax:
    case OpKind::kQuantParams:
      return PlanRuns(planning);
    case OpKind::kAttention:
      return PlanAttention(planning);
    case OpKind::kQuantize:
    case OpKind::kDequantize:
      return PlanConversion(planning);
    // In the words for any unknown op, which spares it their sweeps.
    case OpKind::kAddRmsNorm:
      throw Unsupported("the op add_rms_norm");
    case OpKind::kBiasGelu:
      throw Unsupported("the op bias_gelu");
  }
}

}  // namespace

Plan MakePlan(const Problem& problem, Flavour wanted) {
  constexpr const char* kRepeat = "this variant would only repeat the baseline's kernels";
  const bool half = wanted == Flavour::kHalf || wanted == Flavour::kHalfMath;
  if (half && problem.x.type != Type::kF16) throw Unsupported(kRepeat);
  Planning planning{problem, wanted, Plan(problem)};
  PlanOp(planning);
  const auto& dispatches = planning.plan.dispatches;
  if (wanted != Flavour::kPlain &&
      std::none_of(dispatches.begin(), dispatches.end(),
                   [&](const Dispatch& dispatch) { return dispatch.kernel.flavour == wanted; })) {
    throw Unsupported(kRepeat);
  }
  return std::move(planning.plan);
}

}  // namespace opcert::kernels::vulkan
