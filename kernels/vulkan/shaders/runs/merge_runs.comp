#version 450
// Merges the summaries of each run into fewer, or at last into the run's result.
#include "common.glsl"
#include "elements.glsl"
#include "numbers/functions.glsl"
#include "reduce.glsl"
#include "runs/interface.h"

const int kQuads = kSummariesPerLane / 4;

PARAMS(RunParams)
OUTPUT(1, Y)
TABLE(2, vec4, summaries)

#include "runs/placement.glsl"
#include "runs/summary.glsl"
#include "runs/results.glsl"

vec4 weights[kQuads], spreads[kQuads];
vec4 Weights(int q) { return weights[q]; }
vec4 Spreads(int q) { return spreads[q]; }

void main() {
  Place(false);
  [[unroll]] for (int i = 0; i < kSummariesPerLane; ++i) {
    const int part = (chunk * kSummariesPerLane + i) * p.place.lanes + lane;
    vec4 summary = READ(summaries, min(part, p.place.size - 1) * p.place.runs.size + run);
    if (part >= size) summary = vec4(UnusedValue(), 0, 0, 0);
    values[i / 4][i % 4] = summary.x;
    weights[i / 4][i % 4] = summary.y;
    spreads[i / 4][i % 4] = summary.z;
  }
  const vec4 merged = Summarize();
  if (lane != 0 || size == 0) return;
  if (p.stage == kSummarizeChunks) {
    y_quads[item] = merged;
  } else {
    Emit(merged);
  }
}
