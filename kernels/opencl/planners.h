// Each planner adds the regions and launches for one family of ops.
#pragma once

#include "kernels/opencl/plan.h"

namespace opcert::kernels::opencl {

void PlanLinear(const Problem& problem, Variant variant, Plan& plan);
void PlanPooling(const Problem& problem, Variant variant, Plan& plan);
void PlanRuns(const Problem& problem, Plan& plan);
void PlanAttention(const Problem& problem, Plan& plan);
void PlanConversion(const Problem& problem, Plan& plan);
void PlanRange(const Problem& problem, Plan& plan);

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
inline std::string TypeDefines(const Problem& problem, const Plan& plan) {
  const bool f32 = problem.x.type == Type::kF32 && problem.w.type == Type::kF32;
  return f32 && plan.Device().gpu ? " -DALL_F32" : "";
}

}  // namespace opcert::kernels::opencl
