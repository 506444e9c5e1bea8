// Plans attention.comp, and merge_attention.comp when the keys are shared out.
#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {

AttentionParams AttentionGeometry(const Problem& p) {
  const int queries = Index(p.x.shape[2]);
  const int keys = Index(p.key.shape[2]);
  const auto mask_stride = [&](size_t axis) {
    return p.mask && p.mask.shape[axis] > 1 ? Index(p.mask.Count(axis + 1)) : 0;
  };
  return {.type = Code(p.x.type),
          .mask_type = Code(p.mask.type),
          .has_mask = static_cast<bool>(p.mask),
          .batches = Index(p.x.shape[0]),
          .heads = Index(p.x.shape[1]),
          .kv_heads = Index(p.key.shape[1]),
          .queries = queries,
          .keys = keys,
          .depth = Index(p.x.shape[3]),
          .value_size = Index(p.value.shape[3]),
          .mask_batch = mask_stride(0),
          .mask_head = mask_stride(1),
          .mask_query = mask_stride(2),
          .diagonal = p.causal == Causal::kNone      ? keys
                      : p.causal == Causal::kTopLeft ? 0
                                                     : keys - queries,
          .scale = p.scale};
}

void PlanAttention(Planning& planning) {
  Plan& plan = planning.plan;
  AttentionParams params = AttentionGeometry(planning.problem);
  const Flavour flavour = planning.FlavourFor(kThreads);
  const bool native = planning.IsNative(flavour);
  const bool vector = native && (params.depth | params.value_size) % 4 == 0;
  const int tile = params.queries > 32 && params.value_size > 32 ? 64 : 32;
  const int value_tiles = tile == 64 && params.value_size > 64 ? 2 : 1;
  const int threads = tile * tile / 16;
  params.query_tiles = Index(CeilDiv(params.queries, tile));
  params.value_tiles = Index(CeilDiv(params.value_size, tile * value_tiles));
  const int64_t heads = int64_t{params.batches} * params.heads;
  const int64_t groups = heads * params.query_tiles * params.value_tiles;

  // What one tile of keys costs in iterations, should the driver unroll nothing.
  const int64_t iterations = 8 * params.depth + 1500;
  RequireShortLoops(iterations);
  const int64_t key_tiles = CeilDiv(params.keys, tile);
  const int64_t wanted = std::min(kBusyThreads / 2 / (groups * threads), key_tiles / 2);
  const int64_t share = CeilDiv(key_tiles, std::max<int64_t>(wanted, 1));
  params.split_keys = Index(tile * std::min(share, kLoopBudget / iterations));
  params.splits = Index(CeilDiv(params.keys, params.split_keys));
  RequireShortLoops(2 * params.splits);

  const bool split = params.splits > 1;
  plan.implementation =
      "flash" + std::to_string(tile) + (vector ? "_vec4" : "") + (split ? "_split" : "");
  const RegionId results = ResultRegion(planning, native);
  const int64_t rows = heads * params.queries;
  const RegionId partials =
      split ? plan.Written(sizeof(float) * Index(params.splits * rows * (params.value_size + 2)))
            : results;
  plan.Add(
      {"attention", flavour, {threads, vector ? kNativeLoads : kDecodedLoads, tile, value_tiles}},
      groups * params.splits, params, partials,
      {plan.Input(planning.problem.x), plan.Input(planning.problem.key),
       plan.Input(planning.problem.value), plan.Input(planning.problem.mask)});
  if (split) {
    plan.Add({"merge_attention", planning.FlavourFor(1), {kThreads}},
             GroupsFor(rows * params.value_size), params, results, {partials});
  }
  if (!native) Narrow(planning, results);
}

}  // namespace opcert::kernels::vulkan
