#include "kernels/opencl/attention/arguments.h"
#include "kernels/opencl/planners.h"
#include "kernels/opencl/shared/geometry.h"

namespace opcert::kernels::opencl {

void PlanAttention(const Problem& p, Plan& plan) {
  const int64_t queries = p.x.shape[2];
  const int64_t keys = p.key.shape[2];
  const auto mask_stride = [&](size_t axis) {
    return p.mask && p.mask.shape[axis] > 1 ? Narrow(p.mask.strides[axis]) : 0;
  };
  const int64_t reach = p.causal == Causal::kNone      ? keys
                        : p.causal == Causal::kTopLeft ? 0
                                                       : keys - queries;
  const AttentionArguments a{.x = plan.Input(p.x, "x"),
                             .key = plan.Input(p.key, "key"),
                             .value = plan.Input(p.value, "value"),
                             .mask = plan.Input(p.mask, "mask"),
                             .y = plan.Output(p.y, "y"),
                             .query_tiles = DivideBy(CeilDiv(queries, kQueryTile)),
                             .value_tiles = DivideBy(CeilDiv(p.y.shape[3], kValueTile)),
                             .heads = DivideBy(p.x.shape[1]),
                             .heads_per_key = DivideBy(p.x.shape[1] / p.key.shape[1]),
                             .queries = Narrow(queries),
                             .keys = Narrow(keys),
                             .depth = Narrow(p.x.shape[3]),
                             .value_depth = Narrow(p.y.shape[3]),
                             .mask_batch = mask_stride(0),
                             .mask_head = mask_stride(1),
                             .mask_query = mask_stride(2),
                             .reach = Narrow(reach),
                             .scale = p.scale};
  plan.Run({"attention/attention.cl", "attention", TypeDefines(p, plan)}, a,
           p.x.Count(0, 2) * a.query_tiles.value * a.value_tiles.value)
      .group_size = kAttentionGroupSize;
  plan.implementation = "flash";
  plan.online_softmax = true;
}

}  // namespace opcert::kernels::opencl
