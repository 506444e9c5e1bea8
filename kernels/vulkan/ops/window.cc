// Plans window.comp for pooling and depthwise convolution.
#include <cstring>
#include <limits>

#include "kernels/vulkan/ops/ops.h"

namespace opcert::kernels::vulkan {
namespace {

// [channels, taps] becomes [taps, pitch], so that neighbouring channels are neighbours in memory.
std::vector<std::byte> TapMajorWeights(const Tensor& w, int64_t pitch) {
  const size_t size = w.bytes / w.Count();
  const int64_t taps = w.Count(1);
  std::vector<std::byte> packed(taps * pitch * size);
  for (int64_t i = 0; i < w.Count(); ++i) {
    std::memcpy(&packed[(i % taps * pitch + i / taps) * size], w.As<std::byte>() + i * size, size);
  }
  return packed;
}

WindowParams Geometry(const Problem& p) {
  const int channels = Index(p.x.shape[1]);
  const int inner = p.x.layout == Layout::kNchw ? 1 : p.x.layout == Layout::kNhwc ? channels : 4;
  const auto counted = [&](int side) { return p.count_pad ? p.pad[side] : 0; };
  Index(p.x.shape[2] + p.x.shape[3] + p.pad[0] + p.pad[1] + p.pad[2] + p.pad[3]);
  WindowParams params{.type = Code(p.x.type),
                      .w_type = Code(p.w.type),
                      .inner = inner,
                      .planes_per_image = Index(CeilDiv(channels, inner)),
                      .channels = channels,
                      .x_height = Index(p.x.shape[2]),
                      .x_width = Index(p.x.shape[3]),
                      .y_height = Index(p.y.shape[2]),
                      .y_width = Index(p.y.shape[3]),
                      .kernel_y = Index(p.kernel[0]),
                      .kernel_x = Index(p.kernel[1]),
                      .stride_y = Index(p.stride[0]),
                      .stride_x = Index(p.stride[1]),
                      .dilation_y = Index(p.dilation[0]),
                      .dilation_x = Index(p.dilation[1]),
                      .pad_top = Index(p.pad[0]),
                      .pad_left = Index(p.pad[1]),
                      .counted_top = Index(-counted(0)),
                      .counted_left = Index(-counted(1)),
                      .counted_bottom = Index(p.x.shape[2] + counted(2)),
                      .counted_right = Index(p.x.shape[3] + counted(3)),
                      .zero_point = p.x_zero_point ? *p.x_zero_point.As<int32_t>() : 0,
                      .w_tap = Index(CeilDiv(channels, 4) * 4)};
  // A global window is one long row.
  if (p.pad == decltype(p.pad){} && p.kernel[0] == p.x.shape[2] && p.kernel[1] == p.x.shape[3]) {
    params.x_width = params.kernel_x = params.counted_right = Index(p.x.Count(2));
    params.x_height = params.kernel_y = params.counted_bottom = params.dilation_x = 1;
  }
  return params;
}

// Lanes read neighbouring columns, which suits planes. Other layouts share only when they must.
void ShareWindows(int64_t items, WindowParams& params) {
  const int64_t taps = int64_t{params.kernel_y} * params.kernel_x;
  const bool eager = params.inner == 1 && params.y_width < 8;
  const int64_t useful = eager ? taps : std::max(2 * kBusyThreads / items, taps / 1024);
  const int lanes = taps < 32 ? 1 : Lanes(std::min(useful, taps / 16));
  params.lanes_x = Lanes(params.kernel_x, lanes);
  params.lanes_y = lanes / params.lanes_x;
  RequireShortLoops(CeilDiv(params.kernel_y, params.lanes_y) *
                    (CeilDiv(params.kernel_x, params.lanes_x) + 2));
}

}  // namespace

bool FitsWindowKernel(const Problem& p) {
  const bool same_kind = IsFloat(p.x.type) ? p.w.type == p.x.type : true;
  return p.groups > 1 && p.groups == p.x.shape[1] && p.groups == p.y.shape[1] && same_kind &&
         p.w.constant;
}

void PlanWindow(Planning& planning) {
  const Problem& p = planning.problem;
  Plan& plan = planning.plan;
  const bool depthwise = p.op == OpKind::kConv2d;
  const int window = depthwise                    ? kDepthwiseWindow
                     : p.op == OpKind::kMaxPool2d ? kMaxWindow
                                                  : kAverageWindow;
  WindowParams params = Geometry(p);
  const bool native = planning.IsNative(planning.FlavourFor(1, depthwise));
  const bool vector = native && params.inner % 4 == 0;
  const bool three_by_three = native && params.kernel_y == 3 && params.kernel_x == 3;
  params.items = Index(StoredCount(p.y) / (vector ? 4 : 1));
  ShareWindows(params.items, params);
  const int lanes = params.lanes_y * params.lanes_x;
  params.has_bias = native && p.bias;
  params.low = native ? p.clamp_low : -std::numeric_limits<float>::infinity();
  params.high = native ? p.clamp_high : std::numeric_limits<float>::infinity();

  plan.implementation = std::string(depthwise ? "depthwise" : "pool") +
                        (three_by_three ? "3x3" : "") + (vector ? "_vec4" : "") +
                        (lanes > 1 ? "_shared" : "");
  const RegionId results = ResultRegion(planning, native);
  plan.Add({"window",
            planning.FlavourFor(lanes, depthwise),
            {kThreads, native ? kNativeLoads : kDecodedLoads, window, vector, three_by_three}},
           GroupsFor(int64_t{params.items} * lanes), params, results,
           {plan.Input(planning.problem.x),
            depthwise ? plan.Table(TapMajorWeights(p.w, params.w_tap)) : kNoRegion,
            params.has_bias ? plan.Input(planning.problem.bias) : kNoRegion,
            p.w_scale ? plan.Table(WeightScales(p, params.w_tap)) : kNoRegion});
  if (native) return;
  depthwise ? FinishSums(planning, results, 1) : Narrow(planning, results);
}

}  // namespace opcert::kernels::vulkan
