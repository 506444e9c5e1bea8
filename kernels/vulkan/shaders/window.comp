#version 450
// Pooling and depthwise convolution. Items follow y through memory, so every layout coalesces.
// An item is one output, or four channels; a large window is shared by lanes_y x lanes_x threads.
#include "common.glsl"
#include "reduce.glsl"

layout(constant_id = 2) const int kWindow = kMaxWindow;
layout(constant_id = 3) const bool kVector = false;
layout(constant_id = 4) const bool kThreeByThree = false;
const int kOp = kWindow == kMaxWindow ? kMaxOrNan : kAdd;
// Taps that are loaded together, to keep memory busy.
const int kBatch = kThreeByThree ? 3 : kLoads == kNativeLoads ? 4 : 1;

PARAMS(WindowParams)
TENSOR(2, X)
TENSOR(3, W)  // [taps, channels]
TENSOR(4, Bias)
TABLE(5, vec4, scales)  // WeightScale, one for each channel

#ifdef INTEGER
#define kNeutral Wide4(kWindow == kMaxWindow ? -256 : 0)
ivec4 Inputs(int at) { return ivec4(XInteger(at, p.type) - p.zero_point); }
ivec4 Weights(int tap, int channel) {
  return ivec4(WInteger(tap * p.w_tap + channel, p.w_type) - int(READ(scales, channel).y));
}
#else
#define kNeutral Wide4(kWindow == kMaxWindow ? -kInfinity : 0.0)
vec4 Inputs(int at) { return kVector ? XQuad(at) : vec4(X(at, p.type)); }
vec4 Weights(int tap, int channel) {
  const int at = tap * p.w_tap + channel;
  return kVector ? WQuad(at) : vec4(W(at, p.type));
}
#endif

int origin, top, left, channel;
Sum4 total;

void AddTaps(int ky, int first_kx, int step) {
  const int y = top + ky * p.dilation_y;
  Wide4 values[kBatch];
  [[unroll]] for (int i = 0; i < kBatch; ++i) {
    const int kx = first_kx + i * step;
    const int x = left + kx * p.dilation_x;
    values[i] = kNeutral;
    if (all(lessThan(uvec3(y, x, kx), uvec3(p.x_height, p.x_width, p.kernel_x)))) {
      values[i] = Inputs(origin + (y * p.x_width + x) * p.inner);
    }
  }
  [[unroll]] for (int i = 0; i < kBatch; ++i) {
    const int kx = first_kx + i * step;
    if (kWindow != kDepthwiseWindow) {
      total = Sum4(Combine(kOp, Wide4(total), values[i]));
    } else if (kThreeByThree || kx < p.kernel_x) {
      total = MultiplyAdd(Sum4(values[i]), Sum4(Weights(ky * p.kernel_x + kx, channel)), total);
    }
  }
}

// The taps from `start` that lie in [low, high).
int Counted(int start, int taps, int dilation, int low, int high) {
  const ivec2 reach = max(ivec2(low, high) - start, 0);
  if (dilation == 1) return min(reach.y, taps) - reach.x;
  return min(CeilDiv(reach.y, dilation), taps) - CeilDiv(reach.x, dilation);
}

vec4 Average(vec4 sums) {
  const int rows = Counted(top, p.kernel_y, p.dilation_y, p.counted_top, p.counted_bottom);
  const int columns = Counted(left, p.kernel_x, p.dilation_x, p.counted_left, p.counted_right);
  return sums / float(rows * columns);
}

Wide4 Result(Wide4 sums) {
#ifdef INTEGER
  // finish.comp requantizes a convolution, and takes pooled values as floats.
  if (kWindow == kDepthwiseWindow) return sums;
  const vec4 steps = kWindow == kAverageWindow ? roundEven(Average(vec4(sums))) : vec4(sums);
  return floatBitsToInt(steps + float(p.zero_point));
#else
  if (kWindow == kMaxWindow) return sums;
  if (kWindow == kAverageWindow) return Average(sums);
  if (p.has_bias != 0) {
    [[unroll]] for (int j = 0; j < (kVector ? 4 : 1); ++j) {
      sums[j] += Bias(min(channel + j, p.channels - 1), p.type);
    }
  }
  return Activate(sums, p.low, p.high);
#endif
}

void main() {
  const int lanes = kThreeByThree ? 1 : p.lanes_y * p.lanes_x;
  const int lane = Thread() & (lanes - 1);
  const int item = (Group() * kThreads + Thread()) >> findLSB(lanes);
  const int at = min(item, p.items - 1) * (kVector ? 4 : 1);
  int plane = at;
  const int inner = p.inner == 1 ? 0 : Peel(plane, p.inner);
  left = Peel(plane, p.y_width) * p.stride_x - p.pad_left;
  top = Peel(plane, p.y_height) * p.stride_y - p.pad_top;
  origin = plane * p.x_height * p.x_width * p.inner + inner;
  channel = Peel(plane, p.planes_per_image) * p.inner + inner;

  total = Sum4(kNeutral);
  if (kThreeByThree) {
    [[unroll]] for (int ky = 0; ky < 3; ++ky) AddTaps(ky, 0, 1);
  } else if (item < p.items) {
    for (int ky = lane >> findLSB(p.lanes_x); ky < p.kernel_y; ky += p.lanes_y) {
      for (int kx = lane & (p.lanes_x - 1); kx < p.kernel_x; kx += kBatch * p.lanes_x) {
        AddTaps(ky, kx, p.lanes_x);
      }
    }
  }
  const Wide4 result = Result(Reduce(kOp, Wide4(total), lanes));
  if (item >= p.items || lane != 0) return;
  if (kVector) {
    StoreQuad(at, result);
  } else {
    Store(at, result.x);
  }
}
