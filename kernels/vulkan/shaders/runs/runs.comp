#version 450
// Every reduction, normalization and softmax of floats. The lanes of a chunk hold it in registers.
// A run of one chunk is read once. A longer one is summarized and merged, and is read again if the
// op has a result for each element.
#include "common.glsl"
#include "elements.glsl"
#include "numbers/functions.glsl"
#include "reduce.glsl"
#include "runs/interface.h"

layout(constant_id = 3) const bool kVector = false;
layout(constant_id = 4) const int kQuads = 4;
layout(constant_id = 5) const int kType = -1;
layout(constant_id = 6) const int kStage = -1;
layout(constant_id = 7) const int kResult = -1;
layout(constant_id = 8) const int kHasResidual = -1;
// Whether a run is a line: one channel, or the channels of one dense pixel.
layout(constant_id = 9) const bool kLines = false;

PARAMS(RunParams)
OUTPUT(1, Y)
ELEMENTS(2, X)
ELEMENTS(3, Gamma)
ELEMENTS(4, Beta)
ELEMENTS(5, Residual)
OUTPUT(6, Added)
TABLE(7, vec4, summaries)

#include "runs/placement.glsl"
#include "runs/summary.glsl"
#include "runs/results.glsl"

int image_offset, first_channel, first_element;

int Type() { return FIXED(kType, p.type); }
bool HasResidual() { return kStatistic == kSquares && FIXED(kHasResidual, p.has_residual) != 0; }

ivec4 Elements(int q) {
  const ivec4 steps = ivec4(0, 1, 2, 3) * (kVector ? 1 : p.place.lanes);
  return first_element + 4 * q * p.place.lanes + steps;
}

bvec4 Used(int q) { return lessThan(kVector ? Elements(q).xxxx : Elements(q), ivec4(size)); }

// An element's offset and channel. One that is unused stands in for the first, since a branch
// would keep the loads apart.
ivec2 Locate(int q, int j) {
  int slow = Used(q)[j] ? Elements(q)[j] : 0;
  if (kLines) {
    const int offset = first_channel + (kVector ? slow : slow * p.pixel_stride);
    return ivec2(image_offset + offset, slow);
  }
  const int fast = Peel(slow, p.fast);
  const int channel = first_channel + (p.channels_first != 0 ? fast : slow);
  const int pixel = p.channels_first != 0 ? slow : fast;
  const int channel_offset = ChannelOffset(channel, p.channel_stride, p.lane_bits);
  return ivec2(image_offset + channel_offset + pixel * p.pixel_stride, channel);
}

// Reads at the offsets (x) or the channels (y) of a thread's quad.
#define GATHER(Name, q, at) \
  vec4(Name(Locate(q, 0).at, Type()), Name(Locate(q, 1).at, Type()), \
       Name(Locate(q, 2).at, Type()), Name(Locate(q, 3).at, Type()))
#define LOAD(Name, q) (kVector ? Name##Floats(Locate(q, 0).x, Type()) : GATHER(Name, q, x))
#define BY_CHANNEL(Name, q) \
  (!kVector ? GATHER(Name, q, y) \
   : kLines || p.channels_first != 0 ? Name##Floats(Locate(q, 0).y, Type()) \
                                     : vec4(Name(Locate(q, 0).y, Type())))

#ifdef HALF
#define PUT_QUAD(Name, at, value) StoreQuad(at, value)
#define PUT_ONE(Name, at, value) Store(at, value)
#else
#define PUT_QUAD(Name, at, value) Name##PutFloats(at, Type(), value)
#define PUT_ONE(Name, at, value) Name##Put(at, Type(), value)
#endif
#define STORE_VALUES(Name) \
  [[unroll]] for (int q = 0; q < kQuads; ++q) { \
    if (kVector) { \
      if (Used(q).x) PUT_QUAD(Name, Locate(q, 0).x, values[q]); \
    } else { \
      [[unroll]] for (int j = 0; j < 4; ++j) { \
        if (Used(q)[j]) PUT_ONE(Name, Locate(q, j).x, values[q][j]); \
      } \
    } \
  }

vec4 Weights(int q) {
  if (kStatistic == kPosition) return mix(vec4(0), RanksOf(Elements(q)), Used(q));
  return kStatistic == kMoments ? vec4(Used(q)) : vec4(1);
}

vec4 Spreads(int q) {
  if (kStatistic == kSquares) return values[q] * values[q];
  return kStatistic == kRange ? -values[q] : vec4(0);
}

void Normalize(vec4 summary) {
  if (kStatistic == kExponentials) {
    const bool logarithmic = FIXED(kResult, p.result) == kLogarithmicElements;
    const float by = logarithmic ? Log(vec4(summary.y)).x : 1.0 / summary.y;
    [[unroll]] for (int q = 0; q < kQuads; ++q) {
      const vec4 exponents = values[q] - Finite(summary.x);
      values[q] = logarithmic ? Ordered(values[q], vec4(-Finite(summary.x)), vec4(-by))
                              : Exp(exponents) * by;
    }
    return;
  }
  const float variance = p.divisor == 1.0 ? summary.z : summary.z / p.divisor;
  const float gain = Rsqrt(vec4(Max(variance + p.eps, p.least_square))).x;
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    precise const vec4 deviations = values[q] - summary.x;
    values[q] = (kStatistic == kMoments ? deviations : values[q]) * gain;
  }
  if (p.has_gamma != 0) {
    [[unroll]] for (int q = 0; q < kQuads; ++q) values[q] *= BY_CHANNEL(Gamma, q);
  }
  if (kStatistic == kMoments && p.has_beta != 0) {
    [[unroll]] for (int q = 0; q < kQuads; ++q) values[q] += BY_CHANNEL(Beta, q);
  }
}

void main() {
  const int stage = FIXED(kStage, p.stage);
  // The second reading goes backwards, starting with what is still in the cache.
  Place(stage == kApplySummary);
  int image = run;
  first_channel = Peel(image, p.groups) * p.channels;
  image_offset = image * p.image_stride;
  first_element = chunk * p.place.lanes * 4 * kQuads + lane * (kVector ? 4 : 1);

  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    values[q] = LOAD(X, q);
    if (HasResidual()) values[q] += LOAD(Residual, q);
    if (kStatistic >= kExtreme) values[q] *= p.seeks_least != 0 ? -1.0 : 1.0;
    values[q] = mix(vec4(UnusedValue()), values[q], Used(q));
  }
#ifndef HALF
  if (HasResidual() && stage != kSummarizeChunks) { STORE_VALUES(Added) }
#endif

  const vec4 summary = stage == kApplySummary ? READ(summaries, run) : Summarize();
  if (stage == kSummarizeChunks) {
    if (lane == 0 && size > 0) y_quads[item] = summary;
  } else if (kStatistic > kExponentials || FIXED(kResult, p.result) == kOneForEachRun) {
    if (lane == 0 && size > 0) Emit(summary);
  } else {
    Normalize(summary);
    STORE_VALUES(Y)
  }
}
