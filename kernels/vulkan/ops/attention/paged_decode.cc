// Plans paged_decode.comp and merge_decode.comp.
#include <numeric>

#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/decode/interface.h"

namespace opcert::kernels::vulkan {
namespace {

// Threads to aim for if every sequence fills its pages, which few do.
constexpr int kDecodeTarget = 1 << 17;

struct DecodeShape {
  int threads = kFewThreads, head_quads = 1, keys = 1, key_loads = 1, value_loads = 2;
};

DecodeParams DecodeGeometry(const PagedDecode& op) {
  for (const Tensor* tensor : {&op.q, &op.k_cache, &op.v_cache, &op.page_table}) {
    RequireIndexable(*tensor);
  }
  const int room = Index(op.page_table.shape[1] * op.k_cache.shape[1]);
  return {
      .page = DivisorOf(op.k_cache.shape[1]),
      .type = Code(op.q.type),
      .cache_type = Code(op.k_cache.type),
      .seqs = Index(op.q.shape[0]),
      .heads = Index(op.q.shape[1]),
      .kv_heads = Index(op.k_cache.shape[2]),
      .depth = Index(op.q.shape[2]),
      .value_size = Index(op.v_cache.shape[3]),
      .pages = Index(op.k_cache.shape[0]),
      .max_pages = Index(op.page_table.shape[1]),
      .window = Index(op.window_left < 0 ? room - 1 : std::min<int64_t>(op.window_left, room - 1)),
      .has_key_scales = static_cast<bool>(op.k_scale),
      .has_value_scales = static_cast<bool>(op.v_scale),
      .has_slopes = static_cast<bool>(op.slopes),
      .has_sinks = static_cast<bool>(op.sinks),
      .scale = op.scale,
      .softcap = op.softcap};
}

// Eight heads take so many registers that they do better in smaller groups, and in teams of two.
DecodeShape LargeDecodeShape(const DecodeParams& params, int per_load) {
  const int head_quads = params.heads > 4 * params.kv_heads ? 2 : 1;
  const int loads = params.depth / per_load;
  const int keys = std::gcd(loads, head_quads);
  return {.threads = kThreads / head_quads,
          .head_quads = head_quads,
          .keys = keys,
          .key_loads = std::gcd(loads / keys, 8 / keys),
          .value_loads = 16};
}

// The lengths are known only on the device, so the splits cover the most keys that a query may see.
// Returns the number of groups.
int64_t SplitKeys(const DecodeShape& shape, DecodeParams& params) {
  params.head_tiles = Index(CeilDiv(params.heads / params.kv_heads, int64_t{4} * shape.head_quads));
  params.columns =
      Lanes(std::max<int64_t>(CeilDiv(params.value_size, 4), shape.value_loads), shape.threads);
  params.value_tiles = Index(CeilDiv(params.value_size, int64_t{4} * params.columns));
  const int64_t groups =
      int64_t{params.seqs} * params.kv_heads * params.head_tiles * params.value_tiles;
  const int64_t tile = shape.threads;
  // What one tile costs in iterations, should the driver unroll nothing.
  const int64_t iterations = 12 * (params.depth + tile) + 500;
  RequireShortLoops(iterations);
  const int64_t tiles = CeilDiv(params.window + 1, tile);
  const int64_t share = CeilDiv(tiles, CeilDiv(kDecodeTarget, groups * shape.threads));
  params.split_keys = Index(tile * std::min(std::max<int64_t>(share, 2), kLoopBudget / iterations));
  params.splits = Index(CeilDiv(params.window + 1, params.split_keys));
  RequireShortLoops(params.splits / 2);
  return Index(groups * params.splits);
}

}  // namespace

std::optional<Plan> PlanRequest(const PagedDecode& op, Flavour wanted) {
  if (!ServesReductions(wanted)) return std::nullopt;
  DecodeParams params = DecodeGeometry(op);
  const int per_load = 128 / ElementBits(op.k_cache.type);
  const bool vector = params.depth % per_load == 0 && params.value_size % 4 == 0;
  // Unrolled, this pipeline takes far longer to compile than others do.
  const int64_t most_keys = int64_t{params.seqs} * (params.window + 1);
  const bool large = vector && IsLarge(most_keys * op.k_cache.Count(2) / 4);
  const DecodeShape shape = large ? LargeDecodeShape(params, per_load) : DecodeShape();
  const int64_t groups = SplitKeys(shape, params);

  Plan plan;
  plan.implementation =
      std::string("paged") + (vector ? "_vec4" : "") + (params.splits > 1 ? "_split" : "");
  const int64_t rows = int64_t{params.seqs} * params.heads;
  const RegionId partials =
      plan.Written(sizeof(float) * Index(rows * params.splits * (params.value_size + 2)));
  const RegionId lengths = plan.Input(op.lengths);
  plan.Add({"paged_decode",
            wanted,
            {shape.threads, kDecodedLoads, vector, shape.head_quads, shape.keys, shape.key_loads,
             shape.value_loads, large ? params.cache_type : kUnfixed}},
           groups, params, partials,
           {plan.Input(op.q), plan.Input(op.k_cache), plan.Input(op.v_cache),
            plan.Input(op.page_table), lengths, plan.Input(op.k_scale), plan.Input(op.slopes)});

  const int threads = large ? 2 * kFewThreads : kFewThreads;
  const int lanes = Lanes(CeilDiv(params.splits, 4), 8);
  params.columns = Lanes(params.value_size, threads / lanes);
  params.value_tiles = Index(CeilDiv(params.value_size, params.columns));
  plan.Add({"merge_decode", wanted, {threads}}, rows * params.value_tiles, params,
           plan.Output(op.y),
           {partials, lengths, plan.Input(op.v_scale), plan.Input(op.sinks), plan.Output(op.lse)});
  return plan;
}

}  // namespace opcert::kernels::vulkan
