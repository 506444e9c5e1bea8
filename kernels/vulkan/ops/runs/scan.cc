// Plans scan.comp for cumsum.
#include "kernels/vulkan/ops/runs/placement.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr int kLargeScanThreads = 128;
constexpr int kLargeScanQuads = 4;
// A chunk has at most so many tiles, which keeps a thread's loops short.
constexpr int64_t kMostTiles = 128;
// Fewer than so many take less time than the two more passes that chunks need.
constexpr int64_t kFewTiles = 8;

// `params` has the type and the direction.
void AddScan(Plan& plan, ScanParams params, const Runs& runs, RegionId x, RegionId y) {
  const bool large = IsLarge(runs.outer * runs.length * runs.inner);
  const bool integer = !IsFloat(static_cast<Type>(params.type));
  const bool vector = !integer && runs.inner == 1 && runs.length % 4 == 0;
  const int threads = !large ? kFewThreads : runs.inner > 1 ? kThreads : kLargeScanThreads;
  const int quads = large ? kLargeScanQuads : 2;
  Placement& place = params.place;
  place = {.runs = DivisorOf(runs.outer * runs.inner),
           .columns = ColumnsFor(runs.inner, large),
           .size = Index(runs.length)};
  params.inner = DivisorOf(runs.inner);
  CutIntoChunks(place, 4 * quads, threads);
  const int64_t shares = CeilDiv(kBusyThreads / 2, int64_t{place.runs.size} * place.lanes);
  const int64_t all = place.chunks;
  params.tiles = Index(all <= kFewTiles ? all : std::min(CeilDiv(all, shares), kMostTiles));
  place.chunks = Index(CeilDiv(all, params.tiles));

  const Kernel kernel{"scan",
                      integer ? Flavour::kInteger : Flavour::kPlain,
                      {threads, kDecodedLoads, vector, quads, large ? params.type : kUnfixed}};
  RegionId starts = kNoRegion;
  if (place.chunks > 1) {
    const Type type = integer ? Type::kS64 : Type::kF32;
    const size_t bytes = size_t{1} * place.runs.size * place.chunks * ElementBits(type) / 8;
    const RegionId totals = plan.Written(bytes);
    starts = plan.Written(bytes);
    params.stage = kSummarizeChunks;
    plan.Add(kernel, GroupsFor(place, threads), params, totals, {x});
    AddScan(plan, {.type = Code(type), .exclusive = 1}, {runs.outer, place.chunks, runs.inner},
            totals, starts);
    params.stage = kApplySummary;
  }
  plan.implementation =
      std::string(place.chunks > 1 ? "chunked_scan" : "scan") + (vector ? "_vec4" : "");
  plan.Add(kernel, GroupsFor(place, threads), params, y, {x, starts});
}

}  // namespace

Plan PlanRequest(const Cumsum& op) {
  RequireIndexable(op.x);
  Plan plan;
  const RegionId x = plan.Input(op.x);
  AddScan(plan, {.type = Code(op.x.type), .exclusive = op.exclusive, .reverse = op.reverse},
          op.runs, x, plan.Output(op.y));
  return plan;
}

}  // namespace opcert::kernels::vulkan
