#include <algorithm>

#include "kernels/opencl/planners.h"
#include "kernels/opencl/pooling/arguments.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

void PlanPooling(const Problem& p, Variant variant, Plan& plan) {
  const int64_t channels = p.x.shape[1];
  const Window window = WindowOf(p);
  PoolArguments a{.x = ViewOf(p.x, plan.Input(p.x, "x")),
                  .y = ViewOf(p.y, plan.Output(p.y, "y")),
                  .window = window,
                  .sites = SitesOf(window, channels),
                  .channels = Narrow(channels),
                  .average = p.op == OpKind::kAvgPool2d,
                  .count_pad = p.count_pad,
                  .bottom = Narrow(p.pad[2]),
                  .right = Narrow(p.pad[3]),
                  .zero_point = p.x_zero_point ? *p.x_zero_point.As<int32_t>() : 0};
  if (variant == Variant::kImage) {
    a.y.channels_fastest = false;
    PlanToImage(a.x, window, {1, channels}, 0, plan);
    plan.Run({"pooling/pool.cl", "pool", " -DIMAGES"}, a, GroupsFor(a.sites.count)).images =
        Images::kBoth;
    PlanFromImage(a.y, window, {1, channels}, plan);
    plan.implementation = "image pool";
    return;
  }
  const int64_t taps = Narrow(p.kernel[0] * p.kernel[1]);
  const std::string defines = TypeDefines(p, plan);
  if (taps < 32) {
    plan.Run({"pooling/pool.cl", "pool", defines}, a, GroupsFor(a.sites.count));
    plan.implementation = "pool";
    return;
  }
  // Lanes read along the window, unless it is the channels that are neighbours in memory.
  const bool interleaved = a.x.channels_fastest;
  a.team =
      TeamOf(std::min<int64_t>(taps / 8, interleaved ? kGroupSize / 4 : kGroupSize), interleaved);
  plan.Run({"pooling/pool.cl", "pool_by_teams", defines}, a, GroupsFor(a.sites.count, a.team));
  plan.implementation = "pool by teams";
}

}  // namespace opcert::kernels::opencl
