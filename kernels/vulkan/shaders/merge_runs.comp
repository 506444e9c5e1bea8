#version 450
// Merges the p.size summaries of each run into p.chunks summaries. Both lie as [chunk, run].
#include "common.glsl"
#include "reduce.glsl"

const int kQuads = kSummariesPerLane / 4;

PARAMS(RunParams)
TABLE(2, vec4, summaries)

#include "summary.glsl"

void main() {
  const int lane = Thread() & (p.lanes - 1);
  const int item = (Group() * kThreads + Thread()) >> findLSB(p.lanes);
  int chunk = item;
  const int run = Peel(chunk, p.runs);
  [[unroll]] for (int i = 0; i < kSummariesPerLane; ++i) {
    const int part = (chunk * kSummariesPerLane + i) * p.lanes + lane;
    const vec4 summary =
        part < p.size ? READ(summaries, part * p.runs + run) : vec4(UnusedValue(), 0, 0, 0);
    values[i / 4][i % 4] = summary.x;
    weights[i / 4][i % 4] = summary.y;
    spreads[i / 4][i % 4] = summary.z;
  }
  const vec4 merged = Summarize();
  if (lane == 0 && chunk < p.chunks) y_quads[item] = merged;
}
