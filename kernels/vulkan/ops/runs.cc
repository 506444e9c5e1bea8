// Plans runs.comp and merge_runs.comp for normalizations, softmax and quant_params.
#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr size_t kSummaryBytes = 4 * sizeof(float);

RunParams Geometry(const Problem& p) {
  RunParams params{.groups = 1, .channels = 1, .pixels = 1, .channel_stride = 1};
  const Tensor& x = p.x;
  if (p.op == OpKind::kGroupNorm) {
    params.groups = Index(p.groups);
    params.channels = Index(x.shape[1] / p.groups);
    params.pixels = Index(x.Count(2));
    params.channels_first = x.layout != Layout::kNchw || params.pixels == 1;
    params.image_stride = Index(x.strides[0]);
    params.channel_stride = Index(x.strides[1]);
    params.lane_bits = LaneBits(x);
    params.pixel_stride = x.shape.size() > 2 ? Index(x.strides.back()) : 0;
  } else if (p.op == OpKind::kSoftmax) {
    // Each position after the axis is a group of one channel, whose pixels lie along the axis.
    params.groups = params.pixel_stride = Index(x.Count(p.axis + 1));
    params.pixels = Index(x.shape[p.axis]);
    params.image_stride = Index(x.Count(p.axis));
  } else {
    params.channels = params.image_stride = Index(x.Count(p.axis));
    params.channels_first = 1;
  }
  params.size = Index(int64_t{params.channels} * params.pixels);
  params.runs = Index(x.Count() / params.size);
  params.type = Code(x.type);
  params.centred = p.op != OpKind::kRmsNorm;
  params.has_gamma = static_cast<bool>(p.gamma);
  params.has_beta = static_cast<bool>(p.beta);
  params.eps = p.eps;
  params.lowest = p.y_zero_point.type == Type::kS8 ? -128 : 0;
  return params;
}

bool HasQuads(const RunParams& p) {
  return p.channels_first ? p.channels % 4 == 0 : p.pixel_stride == 1 && p.pixels % 4 == 0;
}

// Returns the number of groups.
int64_t CutIntoChunks(int per_lane, int threads, RunParams& params) {
  params.lanes = Lanes(CeilDiv(params.size, per_lane), threads);
  params.chunks = Index(CeilDiv(params.size, int64_t{params.lanes} * per_lane));
  return CeilDiv(Index(int64_t{params.runs} * params.chunks * params.lanes), threads);
}

// Small groups wait less at their barriers. A large one pays only if it saves the second reading.
int ThreadsFor(const RunParams& params, bool vector) {
  const int lanes = Index(CeilDiv(params.size, kValuesPerLane));
  return vector && lanes > kFewThreads && lanes <= kThreads ? kThreads : kFewThreads;
}

// Returns one summary for each run.
RegionId MergeSummaries(Planning& planning, int statistic, RunParams params, RegionId summaries) {
  const Flavour flavour = planning.wanted == Flavour::kSubgroup ? planning.wanted : Flavour::kPlain;
  while (params.chunks > 1) {
    params.size = params.chunks;
    const int64_t groups = CutIntoChunks(kSummariesPerLane, kThreads, params);
    const RegionId merged = planning.plan.Written(kSummaryBytes * params.runs * params.chunks);
    planning.plan.Add({"merge_runs", flavour, {kThreads, kNativeLoads, statistic}}, groups, params,
                      merged, {summaries});
    summaries = merged;
  }
  return summaries;
}

RegionId RangeOutputs(Plan& plan, const Problem& p) {
  const RegionId both = plan.Written(2 * sizeof(float));
  plan.downloads = {{both, 0, &p.y_scale}, {both, sizeof(float), &p.y_zero_point}};
  return both;
}

}  // namespace

void PlanRuns(Planning& planning) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  const int statistic = p.op == OpKind::kSoftmax       ? kExponentials
                        : p.op == OpKind::kQuantParams ? kRange
                                                       : kMoments;
  RunParams params = Geometry(p);
  const bool native = planning.IsNative(planning.FlavourFor(1));
  const bool vector = native && HasQuads(params);
  const int threads = ThreadsFor(params, vector);
  const int64_t groups = CutIntoChunks(kValuesPerLane, threads, params);
  const Kernel kernel{"runs",
                      planning.FlavourFor(params.lanes),
                      {threads, vector ? kNativeLoads : kDecodedLoads, statistic, vector}};
  plan.implementation =
      std::string(params.chunks > 1 ? "chunked" : "fused") + (vector ? "_vec4" : "");

  std::vector<RegionId> inputs = {plan.Input(p.x), plan.Input(p.gamma), plan.Input(p.beta)};
  if (params.chunks > 1) {
    const RegionId summaries = plan.Written(kSummaryBytes * params.runs * params.chunks);
    params.stage = kSummarizeChunks;
    plan.Add(kernel, groups, params, summaries, inputs);
    inputs.push_back(MergeSummaries(planning, statistic, params, summaries));
    params.stage = kApplySummary;
  }
  if (statistic == kRange) {
    params.chunks = 1;
    return plan.Add(kernel, 1, params, RangeOutputs(plan, p), inputs);
  }
  const RegionId results = ResultRegion(planning, native);
  plan.Add(kernel, groups, params, results, inputs);
  if (!native) Narrow(planning, results);
}

}  // namespace opcert::kernels::vulkan
