// Plans finish.comp: the end of other ops, and the whole of quantize and dequantize.
#include <limits>

#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

FinishParams ParamsFor(const Problem& p) {
  const bool has_channels = p.y.shape.size() > 1;
  return {.x_type = Code(p.x.type),
          .y_type = Code(p.y.type),
          .bias_type = Code(p.bias.type),
          .count = Index(StoredCount(p.y)),
          .splits = 1,
          .channels = has_channels ? Index(p.y.shape[1]) : 1,
          .channel_stride = has_channels ? Index(p.y.strides[1]) : 1,
          .lane_bits = LaneBits(p.y),
          .low = -kInfinity,
          .high = kInfinity};
}

void AddFinish(Planning& planning, int step, FinishParams params, RegionId source,
               const std::vector<WeightScale>& scales = {}) {
  Plan& plan = planning.plan;
  params.scales_per_channel = scales.size() > 1;
  const RegionId bias = params.has_bias ? plan.Input(planning.problem.bias) : kNoRegion;
  const RegionId table = scales.empty() ? kNoRegion : plan.Table(scales);
  const auto words = CeilDiv(static_cast<int64_t>(planning.problem.y.bytes), 4);
  plan.Add({"finish", Flavour::kPlain, {kThreads, kDecodedLoads, step}}, GroupsFor(words), params,
           plan.Output(planning.problem.y), {source, bias, table});
}

}  // namespace

RegionId ResultRegion(Planning& planning, bool direct, int64_t splits) {
  if (direct) return planning.plan.Output(planning.problem.y);
  return planning.plan.Written(sizeof(float) * Index(splits * StoredCount(planning.problem.y)));
}

void Narrow(Planning& planning, RegionId results) {
  AddFinish(planning, kFinishFloats, ParamsFor(planning.problem), results);
}

void FinishSums(Planning& planning, RegionId sums, int64_t splits) {
  const Problem& p = planning.problem;
  RequireShortLoops(4 * splits);
  FinishParams params = ParamsFor(p);
  params.splits = Index(splits);
  params.has_bias = static_cast<bool>(p.bias);
  params.low = p.clamp_low;
  params.high = p.clamp_high;
  if (IsFloat(p.x.type)) return AddFinish(planning, kFinishFloats, params, sums);
  std::vector<WeightScale> multipliers = WeightScales(p);
  for (WeightScale& entry : multipliers) {
    entry = {*p.x_scale.As<float>() * entry.scale / *p.y_scale.As<float>(),
             static_cast<float>(*p.y_zero_point.As<int32_t>())};
  }
  AddFinish(planning, kRequantize, params, sums, multipliers);
}

void PlanConversion(Planning& planning) {
  const Problem& p = planning.problem;
  const bool quantizes = p.op == OpKind::kQuantize;
  const Tensor& scale = quantizes ? p.y_scale : p.x_scale;
  const Tensor& zero_point = quantizes ? p.y_zero_point : p.x_zero_point;
  std::vector<WeightScale> scales(scale.Count());
  for (size_t i = 0; i < scales.size(); ++i) {
    scales[i] = {scale.As<float>()[i], static_cast<float>(zero_point.As<int32_t>()[i])};
  }
  FinishParams params = ParamsFor(p);
  if (quantizes) {
    params.low = p.y.type == Type::kS8 ? -128 : 0;
    params.high = params.low + 255;
  }
  planning.plan.implementation = "elementwise";
  AddFinish(planning, quantizes ? kQuantize : kDequantize, params,
            planning.plan.Input(planning.problem.x), scales);
}

}  // namespace opcert::kernels::vulkan
