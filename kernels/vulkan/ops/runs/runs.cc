// What each reduction, normalization and softmax asks of the passes over its runs.
#include "kernels/vulkan/ops/runs/passes.h"

namespace opcert::kernels::vulkan {
namespace {

// Each position after the axis is a group of one channel, whose pixels lie along the axis.
RunParams Lines(const Tensor& x, const Runs& runs) {
  RequireIndexable(x);
  return {.place = {.runs = DivisorOf(runs.outer * runs.inner), .size = Index(runs.length)},
          .groups = DivisorOf(runs.inner),
          .fast = DivisorOf(runs.length),
          .type = Code(x.type),
          .y_type = Code(x.type),
          .channels = 1,
          .image_stride = Index(runs.length * runs.inner),
          .pixel_stride = Index(runs.inner),
          .divisor = 1};
}

RunParams ChannelGroups(const Problem& p) {
  const Tensor& x = p.x;
  const int64_t channels = x.shape[1] / p.groups;
  RunParams params = Lines(x, {x.shape[0], channels * x.Count(2), p.groups});
  params.channels = Index(channels);
  params.channels_first = x.layout != Layout::kNchw || x.Count(2) == 1;
  params.fast = DivisorOf(params.channels_first ? channels : x.Count(2));
  params.image_stride = Index(x.strides[0]);
  params.channel_stride = Index(x.strides[1]);
  params.lane_bits = LaneBits(x);
  params.pixel_stride = x.shape.size() > 2 ? Index(x.strides.back()) : 0;
  return params;
}

RunParams RunGeometry(const Problem& p) {
  if (p.op == OpKind::kGroupNorm) return ChannelGroups(p);
  const Tensor& x = p.x;
  const size_t axis = p.op == OpKind::kAddRmsNorm ? x.shape.size() - 1 : p.axis;
  const size_t end = p.op == OpKind::kSoftmax ? axis + 1 : x.shape.size();
  return Lines(x, {x.Count(0, axis), x.Count(axis, end), x.Count(end)});
}

int StatisticOf(OpKind op) {
  if (op == OpKind::kSoftmax) return kExponentials;
  if (op == OpKind::kQuantParams) return kRange;
  return op == OpKind::kRmsNorm || op == OpKind::kAddRmsNorm ? kSquares : kMoments;
}

RegionId RangeOutputs(Plan& plan, const Problem& p) {
  const RegionId both = plan.Written(2 * sizeof(float));
  plan.downloads = {{both, 0, &p.y_scale}, {both, sizeof(float), &p.y_zero_point}};
  return both;
}

void ChooseStatistic(const Reduction& op, RunParams& params) {
  using enum Reduction::Function;
  switch (op.function) {
    case kMean:
      params.divisor = static_cast<float>(op.runs.length);
      [[fallthrough]];
    case kSum:
      params.statistic = kTotal;
      return;
    case kMax:
    case kMin:
      params.statistic = kExtreme;
      params.seeks_least = op.function == kMin;
      return;
    case kProd:
      params.statistic = kProduct;
      return;
    case kVariance:
      params.statistic = kMoments;
      params.divisor = static_cast<float>(op.runs.length - op.correction);
      return;
    case kLogSoftmax:
      params.result = kLogarithmicElements;
      [[fallthrough]];
    case kLogSumExp:
      params.statistic = kExponentials;
      return;
    case kL2NormByMax:
    case kL2NormBySum:
      params.statistic = kSquares;
      params.result = kNormalizedElements;
      params.eps = op.function == kL2NormBySum ? op.eps : 0;
      params.least_square = op.function == kL2NormByMax ? op.eps * op.eps : 0;
      return;
  }
}

}  // namespace

void PlanRuns(Planning& planning) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  RunParams params = RunGeometry(p);
  params.statistic = StatisticOf(p.op);
  const bool range = params.statistic == kRange;
  params.result = range ? kOneForEachRun : kNormalizedElements;
  params.divisor = static_cast<float>(params.place.size);
  params.eps = p.eps;
  params.lowest = p.y_zero_point.type == Type::kS8 ? -128 : 0;
  AddPasses(plan, {.params = params,
                   .lines = p.op != OpKind::kGroupNorm,
                   .wanted = planning.wanted,
                   .output = range ? RangeOutputs(plan, p) : plan.Output(p.y),
                   .x = plan.Input(p.x),
                   .gamma = plan.Input(p.gamma),
                   .beta = plan.Input(p.beta),
                   .residual = plan.Input(p.residual),
                   .added = p.sum ? plan.Output(p.sum) : kNoRegion});
}

std::optional<Plan> PlanRequest(const Reduction& op, Flavour wanted) {
  if (!ServesReductions(wanted)) return std::nullopt;
  RunParams params = Lines(op.x, op.runs);
  ChooseStatistic(op, params);
  Plan plan;
  AddPasses(
      plan,
      {.params = params, .wanted = wanted, .output = plan.Output(op.y), .x = plan.Input(op.x)});
  plan.declarations.emplace_back("sum_depth", "32");
  return plan;
}

std::optional<Plan> PlanRequest(const ArgExtreme& op, Flavour wanted) {
  if (!ServesReductions(wanted)) return std::nullopt;
  RunParams params = Lines(op.x, op.runs);
  params.y_type = Code(op.index.type);
  params.statistic = kPosition;
  params.seeks_least = !op.largest;
  params.last_of_ties = op.last_of_ties;
  Plan plan;
  AddPasses(
      plan,
      {.params = params, .wanted = wanted, .output = plan.Output(op.index), .x = plan.Input(op.x)});
  return plan;
}

}  // namespace opcert::kernels::vulkan
