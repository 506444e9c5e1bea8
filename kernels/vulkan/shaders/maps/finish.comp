#version 450
// The elementwise last step: adds split sums and the bias, activates, requantizes or converts,
// and narrows. A thread owns one word of y, so no 8-bit or 16-bit storage is needed.
#include "common.glsl"
#include "numbers/formats.glsl"

layout(constant_id = 2) const int kStep = kFinishFloats;

PARAMS(FinishParams)
TENSOR(2, X)
TENSOR(3, Bias)
TABLE(4, vec4, scales)  // WeightScale
layout(binding = 1, std430) writeonly buffer Words { uint y_words[]; };

// A padding lane counts as the last channel.
int ChannelOf(int at) {
  const int blocks = ((p.channels - 1) >> p.lane_bits) + 1;
  const int block = int(uint(at) / uint(p.channel_stride) % uint(blocks));
  return min((block << p.lane_bits) + (at & ((1 << p.lane_bits) - 1)), p.channels - 1);
}

float Value(int at) {
  const int channel = ChannelOf(at);
  if (kStep == kFinishFloats) {
    float sum = READ(X_values, at);
    int split = 1;
    for (; split + 4 <= p.splits; split += 4) {
      const ivec4 parts = (split + ivec4(0, 1, 2, 3)) * p.count + at;
      sum += (READ(X_values, parts.x) + READ(X_values, parts.y)) +
             (READ(X_values, parts.z) + READ(X_values, parts.w));
    }
    for (; split < p.splits; ++split) sum += READ(X_values, split * p.count + at);
    return p.has_bias != 0 ? sum + Bias(channel, p.bias_type) : sum;
  }
  const vec4 scale = READ(scales, channel * p.scales_per_channel);
  if (kStep == kQuantize) return roundEven(X(at, p.x_type) / scale.x) + scale.y;
  if (kStep == kDequantize) return (float(XInteger(at, p.x_type)) - scale.y) * scale.x;
  uint sum = p.has_bias != 0 ? READ(Bias_words, channel) : 0u;
  for (int split = 0; split < p.splits; ++split) sum += READ(X_words, split * p.count + at);
  return roundEven(float(int(sum)) * scale.x) + scale.y;
}

void main() {
  const int word = Group() * kThreads + Thread();
  const int packing = PackingOf(p.y_type);
  const int first = word << packing;
  if (first >= p.count) return;
  uint bits = 0u;
  for (int i = 0; i < min(1 << packing, p.count - first); ++i) {
    const vec4 value = Activate(vec4(Value(first + i)), p.low, p.high);
    const uint code = p.y_type <= kBf16 ? EncodeFloats(value, p.y_type).x : int(value.x) & 0xFF;
    bits |= code << (i * (32 >> packing));
  }
  y_words[word] = bits;
}
