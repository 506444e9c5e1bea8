#version 450
// Normalizations, softmax and quant_params. p.lanes threads hold one chunk of a run in registers.
// A run of one chunk is read once. A longer one is summarized, merged, and read again.
#include "common.glsl"
#include "reduce.glsl"

layout(constant_id = 3) const bool kVector = false;
const int kQuads = kValuesPerLane / 4;

PARAMS(RunParams)
TENSOR(2, X)
TENSOR(3, Gamma)
TENSOR(4, Beta)
TABLE(5, vec4, summaries)

#include "summary.glsl"

int image_offset, first_channel, first_element;
int fast_size;
uint fast_inverse;

// In a vector pipeline, j is 0 and stands for the whole quad.
int Element(int q, int j) { return first_element + (4 * q + j) * p.lanes; }

// An element's offset and channel. A division for each would cost more than the memory traffic,
// so it multiplies by an inverse, which falls short by at most 1.
ivec2 Locate(int element) {
  uint quotient, fraction;
  umulExtended(uint(element), fast_inverse, quotient, fraction);
  const int slow = int(quotient) + int(element - int(quotient) * fast_size >= fast_size);
  const int fast = element - slow * fast_size;
  const int channel = first_channel + (p.channels_first != 0 ? fast : slow);
  const int pixel = p.channels_first != 0 ? slow : fast;
  const int channel_offset = ChannelOffset(channel, p.channel_stride, p.lane_bits);
  return ivec2(image_offset + channel_offset + pixel * p.pixel_stride, channel);
}

vec4 Normalized(vec4 x, vec4 summary) {
  if (kStatistic == kExponentials) return Exp(x - Finite(summary.x)) / summary.y;
  precise const vec4 deviations = x - summary.x;
  return deviations * inversesqrt(summary.z / summary.y + p.eps);
}

vec4 Affine(vec4 z, int channel) {
  if (kStatistic != kMoments) return z;
  const bool quad = kVector && p.channels_first != 0;
  vec4 gamma = vec4(1), beta = vec4(0);
  if (p.has_gamma != 0) gamma = quad ? GammaQuad(channel) : vec4(Gamma(channel, p.type));
  if (p.has_beta != 0) beta = quad ? BetaQuad(channel) : vec4(Beta(channel, p.type));
  return z * gamma + beta;
}

// The scale, then the zero point in the low byte of a word.
void EmitRange(float low, float high) {
  // Halved first only when the width would overflow.
  float scale = isinf(high - low) ? (0.5 * high - 0.5 * low) / 127.5 : (high - low) / 255.0;
  if (scale == 0.0) scale = 1.0;
  const int zero_point = int(p.lowest + clamp(roundEven(-low / scale), 0.0, 255.0));
  y_values[0] = scale;
  // Bit 30 keeps the word from being a subnormal float, which a store might flush.
  y_values[1] = intBitsToFloat(zero_point & 0xFF | 0x40000000);
}

void main() {
  const int lane = Thread() & (p.lanes - 1);
  const int items = p.runs * p.chunks;
  int item = (Group() * kThreads + Thread()) >> findLSB(p.lanes);
  const int size = item < items ? p.size : 0;
  // The second reading goes backwards, starting with what is still in the cache.
  if (p.stage == kApplySummary) item = max(items - 1 - item, 0);
  int chunk = item;
  const int run = Peel(chunk, p.runs);
  int image = run;
  first_channel = Peel(image, p.groups) * p.channels;
  image_offset = image * p.image_stride;
  first_element = chunk * p.lanes * kValuesPerLane + lane * (kVector ? 4 : 1);
  fast_size = p.channels_first != 0 ? p.channels : p.pixels;
  fast_inverse = 0xFFFFFFFFu / uint(fast_size);
  ivec2 places[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) places[q] = Locate(Element(q, 0));

  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    values[q] = vec4(UnusedValue());
    [[unroll]] for (int j = 0; j < (kVector ? 1 : 4); ++j) {
      const bool used = Element(q, j) < size;
      if (kVector) {
        weights[q] = vec4(used);
        if (used) values[q] = XQuad(places[q].x);
      } else {
        weights[q][j] = float(used);
        if (used) values[q][j] = X(Locate(Element(q, j)).x, p.type);
      }
    }
  }
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    spreads[q] = kStatistic == kRange ? -values[q] : vec4(0);
  }

  const vec4 summary = p.stage == kApplySummary ? READ(summaries, run) : Summarize();
  if (p.stage == kSummarizeChunks) {
    if (lane == 0 && size > 0) y_quads[item] = summary;
  } else if (kStatistic == kRange) {
    if (lane == 0 && size > 0) EmitRange(-Max(summary.z, 0.0), Max(summary.x, 0.0));
  } else if (kVector) {
    // A store would hold back the loads of gamma and beta that follow it.
    [[unroll]] for (int q = 0; q < kQuads; ++q) {
      const int channel = Element(q, 0) < size ? places[q].y : 0;
      values[q] = Affine(Normalized(values[q], summary), channel);
    }
    [[unroll]] for (int q = 0; q < kQuads; ++q) {
      if (Element(q, 0) < size) StoreQuad(places[q].x, values[q]);
    }
  } else {
    for (int i = 0; i < kValuesPerLane && Element(0, i) < size; ++i) {
      const ivec2 place = Locate(Element(0, i));
      Store(place.x, Affine(Normalized(vec4(X(place.x, p.type)), summary), place.y).x);
    }
  }
}
