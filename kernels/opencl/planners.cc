#include "kernels/opencl/planners.h"

namespace opcert::kernels::opencl {

Plan MakePlan(const Problem& problem, const DeviceTraits& device, Variant variant) {
  Plan plan(device);
  const OpKind op = problem.op;
  const bool pools = op == OpKind::kMaxPool2d || op == OpKind::kAvgPool2d;
  if (variant == Variant::kImage && !pools && op != OpKind::kConv2d &&
      op != OpKind::kFullyConnected) {
    throw Unsupported("images are for conv2d, fully_connected and pooling");
  }
  if (pools) {
    PlanPooling(problem, variant, plan);
  } else if (problem.w) {
    PlanLinear(problem, variant, plan);
  } else if (op == OpKind::kAttention) {
    PlanAttention(problem, plan);
  } else if (op == OpKind::kQuantize || op == OpKind::kDequantize) {
    PlanConversion(problem, plan);
  } else if (op == OpKind::kQuantParams) {
    PlanRange(problem, plan);
  } else if (op == OpKind::kBiasGelu) {
    PlanBiasGelu(problem, plan);
  } else {
    PlanRuns(problem, plan);
  }
  if (variant == Variant::kLargeTile && !plan.implementation.starts_with("gemm 128")) {
    throw Unsupported("the large tile is for f32 ops that run as a GEMM");
  }
  return plan;
}

Plan MakePlan(const Request& request, const DeviceTraits& device) {
  Plan plan(device);
  std::visit([&](const auto& op) { PlanRequest(op, plan); }, request);
  return plan;
}

}  // namespace opcert::kernels::opencl
