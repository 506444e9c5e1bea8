#include "kernels/opencl/plan.h"

#include <algorithm>

#include "kernels/opencl/geometry.h"
#include "kernels/opencl/planners.h"

namespace opcert::kernels::opencl {

static_assert(kTypeBf16 == static_cast<int>(Type::kBf16) &&
              kTypeS8 == static_cast<int>(Type::kS8) && kTypeS4 == static_cast<int>(Type::kS4) &&
              kTypeBool == static_cast<int>(Type::kBool));

Ref Plan::Input(const Problem& problem, Tensor Problem::*tensor, const char* name) {
  const Tensor& input = problem.*tensor;
  return input ? Add({Region::Role::kInput, name, 0, input.bytes, tensor}, input.type) : Ref{};
}

Ref Plan::Output(const Problem& problem, Tensor Problem::*tensor, const char* name) {
  const Tensor& output = problem.*tensor;
  return Add({Region::Role::kOutput, name, 0, output.bytes, tensor}, output.type);
}

Ref Plan::Temporary(Region::Role role, int64_t floats, const char* name) {
  return Add({role, name, 0, floats * sizeof(float)}, Type::kF32);
}

Ref Plan::Add(Region region, Type type) {
  region.at = bytes_;
  const int64_t end = RoundUp(region.at + region.bytes, kCanaryBytes) + kCanaryBytes;
  const int64_t limit = std::min<int64_t>(device_.largest_buffer, INT32_MAX);
  if (end > limit) {
    throw Unsupported("the tensors need more than " + std::to_string(limit) +
                      " bytes of device memory");
  }
  bytes_ = end;
  const Region& added = regions_.emplace_back(std::move(region));
  return {static_cast<int>(added.at), static_cast<int>(type), static_cast<int>(added.bytes)};
}

Plan MakePlan(const Problem& problem, const DeviceTraits& device, Variant variant) {
  Plan plan(device);
  const OpKind op = problem.op;
  // In the words for any unknown op, which spares it their sweeps.
  if (op == OpKind::kAddRmsNorm) throw Unsupported("the op add_rms_norm");
  if (op == OpKind::kBiasGelu) throw Unsupported("the op bias_gelu");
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
  } else {
    PlanRuns(problem, plan);
  }
  if (variant == Variant::kLargeTile && !plan.implementation.starts_with("gemm 128")) {
    throw Unsupported("the large tile is for f32 ops that run as a GEMM");
  }
  return plan;
}

}  // namespace opcert::kernels::opencl
