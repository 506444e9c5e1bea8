#version 450
// The reductions of integers, and the merges of their chunks. A summary is a Long and its position,
// which is -1 while it has no element.
#include "common.glsl"
#include "elements.glsl"
#include "runs/interface.h"

PARAMS(RunParams)
OUTPUT(1, Y)
ELEMENTS(2, X)

ivec4 Combine(int statistic, ivec4 a, ivec4 b) {
  if (a.z < 0 || b.z < 0) return a.z < 0 ? b : a;
  if (statistic == kTotal) return ivec4(Plus(Long(a), Long(b)), 0, 0);
  if (statistic == kProduct) return ivec4(Times(Long(a), Long(b)), 0, 0);
  if (a.xy == b.xy) return (a.z < b.z) == (p.last_of_ties != 0) ? b : a;
  return IsLess(Long(a), Long(b)) == (p.seeks_least != 0) ? a : b;
}

#include "runs/placement.glsl"
#include "tree.glsl"

void main() {
  Place(false);
  int image = run;
  const int column = Peel(image, p.groups);
  ivec4 summary = ivec4(-1);
  for (int i = 0; i < kIntegersPerLane; ++i) {
    const int element = (chunk * kIntegersPerLane + i) * p.place.lanes + lane;
    if (element >= size) break;
    const int at = image * p.image_stride + element * p.pixel_stride + column;
    const ivec4 next = p.merges != 0 ? ivec4(READ(X_lines, element * p.place.runs.size + run))
                                     : ivec4(XLong(at, p.type), element, 0);
    summary = Combine(p.statistic, summary, next);
  }
  summary = Reduce(p.statistic, summary, p.place.lanes, p.place.columns);
  if (lane != 0 || size == 0) return;
  if (p.stage == kSummarizeChunks) {
    y_quads[item] = summary;
  } else {
    YPutLong(run, p.y_type, p.statistic == kPosition ? LongOf(summary.z) : Long(summary));
  }
}
