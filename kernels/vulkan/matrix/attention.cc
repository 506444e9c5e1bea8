// Plans matrix_attention.comp, and merge_attention.comp when the keys are shared out.
#include "kernels/vulkan/matrix/planner.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr int kSubgroups = 4;

// As matrix_attention.comp lays it out.
int SharedBytes(int queries, int keys, int width) {
  return std::max(keys, queries) * (2 * width + 16) + queries * (6 * keys + 32);
}

}  // namespace

void PlanMatrixAttention(Planning& planning, const MatrixUnit& unit, const MatrixUnits& units) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  AttentionParams params = AttentionGeometry(p);
  const bool vector = (params.depth | params.value_size) % 8 == 0;
  const int side = std::max(unit.shape.columns, unit.shape.depth);
  const int queries = kSubgroups * unit.shape.rows;
  const int width =
      vector && std::max(params.depth, params.value_size) > 4 * side ? 8 * side : 4 * side;
  const int keys =
      SharedBytes(queries, 4 * side, width) <= units.shared_bytes ? 4 * side : 2 * side;
  const int threads = kSubgroups * units.lanes;
  params.query_tiles = Index(CeilDiv(params.queries, queries));
  params.value_tiles = Index(CeilDiv(params.value_size, width));
  const int64_t heads = int64_t{params.batches} * params.heads;
  const int64_t groups = heads * params.query_tiles * params.value_tiles;

  // What one tile of keys costs in iterations, should the driver unroll nothing.
  const int64_t iterations = 8 * params.depth + 500;
  RequireShortLoops(iterations);
  const int64_t key_tiles = CeilDiv(params.keys, keys);
  const int64_t wanted = std::min(kBusyGroups / groups, key_tiles / 2);
  const int64_t share = CeilDiv(key_tiles, std::max<int64_t>(wanted, 1));
  params.split_keys = Index(keys * std::min(share, kLoopBudget / iterations));
  params.splits = Index(CeilDiv(params.keys, params.split_keys));
  RequireShortLoops(2 * params.splits);

  const bool split = params.splits > 1;
  plan.implementation =
      std::string("matrix_flash") + (vector ? "_vec8" : "") + (split ? "_split" : "");
  const RegionId results = ResultRegion(planning, !split);
  const int64_t rows = heads * params.queries;
  const RegionId partials =
      split ? plan.Written(sizeof(float) * Index(params.splits * rows * (params.value_size + 2)))
            : results;
  plan.Add({"matrix_attention",
            planning.wanted,
            {threads, vector ? kNativeLoads : kDecodedLoads, width, keys, unit.shape.rows,
             unit.shape.columns, unit.shape.depth, units.lanes}},
           groups * params.splits, params, partials,
           {plan.Input(p.x), plan.Input(p.key), plan.Input(p.value), plan.Input(p.mask)});
  if (!split) return;
  plan.Add({"merge_attention", Flavour::kPlain, {kThreads}}, GroupsFor(rows * params.value_size),
           params, results, {partials});
  Narrow(planning, results);
}

}  // namespace opcert::kernels::vulkan
