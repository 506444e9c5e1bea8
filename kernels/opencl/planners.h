// Each planner adds the regions and launches for one family of ops.
#pragma once

#include "kernels/common/problem.h"
#include "kernels/common/requests.h"
#include "kernels/opencl/runtime/plan.h"

namespace opcert::kernels::opencl {

enum class Variant : uint8_t {
  kBuffer,
  kImage,
  // kBuffer takes the large GEMM tile only when it fills the device, which on a GPU no small case
  // does. This takes it at any size, so that sweeps reach it.
  kLargeTile,
};

// Both throw Unsupported if the op is too large for the device, or is not for this variant.
Plan MakePlan(const Problem& problem, const DeviceTraits& device, Variant variant);
Plan MakePlan(const Request& request, const DeviceTraits& device);

void PlanLinear(const Problem& problem, Variant variant, Plan& plan);
void PlanPooling(const Problem& problem, Variant variant, Plan& plan);
void PlanRuns(const Problem& problem, Plan& plan);
void PlanAttention(const Problem& problem, Plan& plan);
void PlanConversion(const Problem& problem, Plan& plan);
void PlanRange(const Problem& problem, Plan& plan);

void PlanBiasGelu(const Problem& problem, Plan& plan);

void PlanRequest(const Elementwise& op, Plan& plan);
void PlanRequest(const Reduction& op, Plan& plan);
void PlanRequest(const Cumsum& op, Plan& plan);
void PlanRequest(const ArgExtreme& op, Plan& plan);
void PlanRequest(const TopK& op, Plan& plan);
void PlanRequest(const Rope& op, Plan& plan);
void PlanRequest(const RopeFromBase& op, Plan& plan);
void PlanRequest(const Embedding& op, Plan& plan);
void PlanRequest(const CacheAppend& op, Plan& plan);
void PlanRequest(const PagedDecode& op, Plan& plan);
void PlanRequest(const BlockProduct& op, Plan& plan);
void PlanRequest(const Fp8Product& op, Plan& plan);

// Channels that are packed into texels, each group on its own.
struct ChannelGroups {
  int64_t groups, channels;
};

// Both throw Unsupported past the device's image limits.
void PlanToImage(const View& x, const Window& window, ChannelGroups packing, int zero_point,
                 Plan& plan);
void PlanFromImage(const View& y, const Window& window, ChannelGroups packing, Plan& plan);

// A GPU gets a build for f32 alone. A CPU device does not: there, compiling costs more than
// running.
inline std::string TypeDefines(bool all_f32, const Plan& plan) {
  return all_f32 && plan.Device().gpu ? " -DALL_F32" : "";
}

inline std::string TypeDefines(const Problem& problem, const Plan& plan) {
  return TypeDefines(problem.x.type == Type::kF32 && problem.w.type == Type::kF32, plan);
}

// Chooses what numbers.cl computes in.
inline std::string NumberDefines(Type type) {
  return type >= Type::kU8 && type <= Type::kS64 ? " -DINTEGER" : "";
}

}  // namespace opcert::kernels::opencl
