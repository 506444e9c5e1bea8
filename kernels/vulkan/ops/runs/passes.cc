// Plans runs.comp and merge_runs.comp, or integer_runs.comp.
#include "kernels/vulkan/ops/runs/passes.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr size_t kSummaryBytes = 4 * sizeof(float);
// What a thread holds of a large tensor, as a rule.
constexpr int kUsualBytes = 64;
// The quads that it holds of a chunk; and at most, to save the second reading that chunks need.
constexpr int kChunkQuads = 8;
constexpr int kMostQuads = 16;

struct PassShape {
  bool vector, large;
  int threads, quads;
};

bool RunsHaveQuads(const RunWork& work) {
  const RunParams& p = work.params;
  return p.fast.size % 4 == 0 && (p.channels_first || p.pixel_stride == 1);
}

// Small groups wait less at their barriers. A large one pays only if it saves the second reading.
PassShape SmallShape(const Placement& place, bool vector) {
  const int quads = vector ? 4 : 2;
  const int64_t lanes = CeilDiv(place.size, int64_t{4} * quads);
  const bool saves = vector && lanes > kFewThreads && lanes <= kThreads;
  return {vector, false, saves ? kThreads : kFewThreads, quads};
}

PassShape LargeShape(const RunParams& p, bool vector) {
  const bool once = p.result == kOneForEachRun;
  const int64_t all = CeilDiv(p.place.size, 4);
  const int usual = vector ? 2 * kUsualBytes / ElementBits(static_cast<Type>(p.type)) : 4;
  const int lanes = Lanes(CeilDiv(all, usual), kThreads / p.place.columns);
  int64_t quads = CeilDiv(all, lanes);
  if (quads > (vector && !once ? kMostQuads : kChunkQuads)) quads = kChunkQuads;
  return {vector, true, std::max(lanes * p.place.columns, 2 * kFewThreads), Index(quads)};
}

RegionId Summaries(Plan& plan, const Placement& place) {
  return plan.Written(kSummaryBytes * place.runs.size * place.chunks);
}

// Ends in each run's result, in `output`, or without one in the summaries that it returns.
RegionId Merge(Plan& plan, const Kernel& kernel, int per_lane, RunParams params, RegionId summaries,
               RegionId output) {
  Placement& place = params.place;
  place.columns = ColumnsFor(CeilDiv(place.runs.size, kThreads), false);
  params.merges = 1;
  while (place.chunks > 1) {
    place.size = place.chunks;
    CutIntoChunks(place, per_lane, kernel.constants[0]);
    const bool emits = place.chunks == 1 && output != kNoRegion;
    params.stage = emits ? kWholeRun : kSummarizeChunks;
    const RegionId merged = emits ? output : Summaries(plan, place);
    plan.Add(kernel, GroupsFor(place, kernel.constants[0]), params, merged, {summaries});
    summaries = merged;
  }
  return summaries;
}

void AddIntegerPasses(Plan& plan, RunWork& work) {
  RunParams& params = work.params;
  const Kernel kernel{"integer_runs", Flavour::kInteger, {kFewThreads, kDecodedLoads}};
  CutIntoChunks(params.place, kIntegersPerLane, kFewThreads);
  const bool whole = params.place.chunks == 1;
  plan.implementation = whole ? "fused" : "chunked";
  params.stage = whole ? kWholeRun : kSummarizeChunks;
  const RegionId first = whole ? work.output : Summaries(plan, params.place);
  plan.Add(kernel, GroupsFor(params.place, kFewThreads), params, first, {work.x});
  Merge(plan, kernel, kIntegersPerLane, params, first, work.output);
}

}  // namespace

void AddPasses(Plan& plan, RunWork work) {
  RunParams& params = work.params;
  Placement& place = params.place;
  const bool large = IsLarge(int64_t{place.runs.size} * place.size);
  place.columns = work.lines ? ColumnsFor(params.pixel_stride, large) : 1;
  if (!IsFloat(static_cast<Type>(params.type))) return AddIntegerPasses(plan, work);

  params.has_gamma = work.gamma != kNoRegion;
  params.has_beta = work.beta != kNoRegion;
  params.has_residual = work.residual != kNoRegion;
  const bool vector = RunsHaveQuads(work);
  const PassShape shape = large ? LargeShape(params, vector) : SmallShape(place, vector);
  CutIntoChunks(place, 4 * shape.quads, shape.threads);
  plan.implementation =
      std::string(place.chunks > 1 ? "chunked" : "fused") + (vector ? "_vec4" : "");

  const bool shuffles = work.wanted == Flavour::kSubgroup;
  const bool differs = shuffles ? place.lanes > 1 : work.wanted == Flavour::kHalf;
  const auto add_pass = [&](int stage, RegionId output, RegionId summaries) {
    const auto fixed = [&](int value) { return shape.large ? value : kUnfixed; };
    params.stage = stage;
    plan.Add(
        {"runs",
         differs ? work.wanted : Flavour::kPlain,
         {shape.threads, kDecodedLoads, params.statistic, vector, shape.quads, fixed(params.type),
          fixed(stage), fixed(params.result), fixed(params.has_residual), work.lines}},
        GroupsFor(place, shape.threads), params, output,
        {work.x, work.gamma, work.beta, work.residual, work.added, summaries});
  };
  if (place.chunks == 1) return add_pass(kWholeRun, work.output, kNoRegion);

  const RegionId parts = Summaries(plan, place);
  add_pass(kSummarizeChunks, parts, kNoRegion);
  const bool once = params.result == kOneForEachRun;
  const Kernel merge{"merge_runs",
                     shuffles ? work.wanted : Flavour::kPlain,
                     {kThreads, kNativeLoads, params.statistic}};
  const RegionId merged =
      Merge(plan, merge, kSummariesPerLane, params, parts, once ? work.output : kNoRegion);
  if (!once) add_pass(kApplySummary, work.output, merged);
}

}  // namespace opcert::kernels::vulkan
