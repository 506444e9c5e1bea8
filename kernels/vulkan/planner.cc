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
    case OpKind::kAddRmsNorm:
    case OpKind::kSoftmax:
    case OpKind::kQuantParams:
      return PlanRuns(planning);
    case OpKind::kAttention:
      return PlanAttention(planning);
    case OpKind::kQuantize:
    case OpKind::kDequantize:
      return PlanConversion(planning);
    case OpKind::kBiasGelu:
      return PlanBiasGelu(planning);
  }
}

constexpr const char* kRepeat = "this variant would only repeat the baseline's kernels";

void RequireFlavour(const Plan& plan, Flavour wanted) {
  const auto has_it = [&](const Dispatch& dispatch) { return dispatch.kernel.flavour == wanted; };
  if (wanted != Flavour::kPlain && std::ranges::none_of(plan.dispatches, has_it)) {
    throw Unsupported(kRepeat);
  }
}

}  // namespace

Plan MakePlan(const Problem& problem, Flavour wanted) {
  // In the words for any unknown op, which spares the variant their sweeps.
  if (problem.op == OpKind::kAddRmsNorm && !ServesReductions(wanted)) {
    throw Unsupported("the op add_rms_norm");
  }
  if (problem.op == OpKind::kBiasGelu && wanted != Flavour::kPlain) {
    throw Unsupported("the op bias_gelu");
  }
  const bool half = wanted == Flavour::kHalf || wanted == Flavour::kHalfMath;
  if (half && problem.x.type != Type::kF16) throw Unsupported(kRepeat);
  Planning planning{problem, wanted, {}};
  PlanOp(planning);
  RequireFlavour(planning.plan, wanted);
  // Attention adds its keys one after another.
  if (problem.op != OpKind::kAttention) planning.plan.declarations.emplace_back("sum_depth", "32");
  return std::move(planning.plan);
}

// A request's planner is an overload of PlanRequest. If it takes no flavour, it has only kPlain.
std::optional<Plan> MakePlan(const Request& request, Flavour wanted) {
  const auto plan_of = [&](const auto& op) -> std::optional<Plan> {
    if constexpr (requires { PlanRequest(op, wanted); }) {
      return PlanRequest(op, wanted);
    } else if constexpr (requires { PlanRequest(op); }) {
      if (wanted == Flavour::kPlain) return PlanRequest(op);
    }
    return std::nullopt;
  };
  std::optional<Plan> plan = std::visit(plan_of, request);
  if (plan) RequireFlavour(*plan, wanted);
  return plan;
}

}  // namespace opcert::kernels::vulkan
