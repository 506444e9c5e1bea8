// Plans the rounds of top_k.comp. Its result is always sorted and stable.
#include "kernels/vulkan/ops/ops.h"
#include "kernels/vulkan/shaders/runs/interface.h"

namespace opcert::kernels::vulkan {

Plan PlanRequest(const TopK& op) {
  constexpr size_t kEntryBytes = 16;
  RequireIndexable(op.x);
  Plan plan;
  plan.implementation = "merge_ranks";
  const RegionId x = plan.Input(op.x);
  const RegionId indices = plan.Output(op.indices);
  TopParams params{.inner = DivisorOf(op.runs.inner),
                   .type = Code(op.x.type),
                   .index_type = Code(op.indices.type),
                   .runs = Index(op.runs.outer * op.runs.inner),
                   .size = Index(op.runs.length),
                   .largest = op.largest};
  RegionId entries = kNoRegion;
  for (int64_t span = 1; params.merged_lists != 1; span *= kListsPerMerge) {
    params.span = Index(span);
    params.lists = DivisorOf(CeilDiv(params.size, span));
    params.kept = DivisorOf(std::min(op.k, span));
    params.merged_lists = Index(CeilDiv(params.lists.size, kListsPerMerge));
    params.merged_kept = Index(std::min(op.k, span * kListsPerMerge));
    const int64_t kept = int64_t{params.runs} * params.merged_lists * params.merged_kept;
    const RegionId merged =
        params.merged_lists == 1 ? plan.Output(op.values) : plan.Written(kEntryBytes * Index(kept));
    plan.Add({"top_k", Flavour::kPlain, {kThreads, kDecodedLoads}},
             GroupsFor(int64_t{params.runs} * params.lists.size * params.kept.size), params, merged,
             {x, entries, indices});
    entries = merged;
  }
  return plan;
}

}  // namespace opcert::kernels::vulkan
