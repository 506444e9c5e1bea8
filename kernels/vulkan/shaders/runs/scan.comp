#version 450
// Running sums. The lanes of a chunk go through its tiles in order, and scan each in shared memory.
// With several chunks, a first pass writes their totals, whose own running sums start the second.
#include "common.glsl"
#include "elements.glsl"
#include "runs/interface.h"

layout(constant_id = 2) const bool kVector = false;
layout(constant_id = 3) const int kQuads = 2;
layout(constant_id = 4) const int kType = -1;

PARAMS(ScanParams)
OUTPUT(1, Y)
ELEMENTS(2, X)
ELEMENTS(3, Starts)  // As the totals, [outer, chunk, inner].

#include "runs/placement.glsl"

int Type() { return FIXED(kType, p.type); }

#ifdef INTEGER
#define Value Long
#define LOAD(Name, at, type) Name##Long(at, type)
#define PUT YPutLong
const int kTotalType = kS64;
#else
#define Value float
#define LOAD(Name, at, type) Name(at, type)
#define PUT YPut
const int kTotalType = kF32;
float Plus(float a, float b) { return a + b; }
#endif

shared Value sums[kQuads][kThreads];
Value terms[kQuads][4];
int run_offset;

// Where `width` elements from this one on begin in memory.
int Offset(int element, int width) {
  return run_offset + (p.reverse != 0 ? p.place.size - width - element : element) * p.inner.size;
}

void LoadQuad(int q, int first) {
  if (kVector) {
#ifndef INTEGER
    vec4 quad = XFloats(Offset(min(first, p.place.size - 4), 4), Type());
    if (p.reverse != 0) quad = quad.wzyx;
    [[unroll]] for (int j = 0; j < 4; ++j) terms[q][j] = first < size ? quad[j] : 0.0;
#endif
    return;
  }
  [[unroll]] for (int j = 0; j < 4; ++j) {
    const Value term = LOAD(X, Offset(min(first + j, p.place.size - 1), 1), Type());
    terms[q][j] = first + j < size ? term : Value(0);
  }
}

void StoreSums(int q, int first, Value before) {
  Value results[4];
  [[unroll]] for (int j = 0; j < 4; ++j) {
    const Value shifted = j == 0 ? Value(0) : terms[q][max(j - 1, 0)];
    results[j] = Plus(before, p.exclusive != 0 ? shifted : terms[q][j]);
    if (!kVector && first + j < size) PUT(Offset(first + j, 1), Type(), results[j]);
  }
#ifndef INTEGER
  const vec4 quad = vec4(results[0], results[1], results[2], results[3]);
  if (kVector && first < size) {
    YPutFloats(Offset(first, 4), Type(), p.reverse != 0 ? quad.wzyx : quad);
  }
#endif
}

// Leaves in `sums` the total of each quad and of those in the lanes before it.
void ScanLanes() {
  const int thread = Thread();
  Value own[kQuads];
  [[unroll]] for (int q = 0; q < kQuads; ++q) sums[q][thread] = own[q] = terms[q][3];
  barrier();
  for (int step = 1; step < p.place.lanes; step *= 2) {
    if (lane >= step) {
      [[unroll]] for (int q = 0; q < kQuads; ++q) {
        own[q] = Plus(sums[q][thread - step * p.place.columns], own[q]);
      }
    }
    barrier();
    [[unroll]] for (int q = 0; q < kQuads; ++q) sums[q][thread] = own[q];
    barrier();
  }
}

void main() {
  Place(p.stage == kApplySummary);
  int outer = run;
  const int column = Peel(outer, p.inner);
  run_offset = outer * p.place.size * p.inner.size + column;
  const int total_offset = (outer * p.place.chunks + chunk) * p.inner.size + column;
  const int last_lane = Thread() + (p.place.lanes - 1 - lane) * p.place.columns;
  Value carry = p.stage == kApplySummary ? LOAD(Starts, total_offset, kTotalType) : Value(0);
  for (int tile = 0; tile < p.tiles; ++tile) {
    const int first = 4 * ((chunk * p.tiles + tile) * kQuads * p.place.lanes + lane);
    [[unroll]] for (int q = 0; q < kQuads; ++q) LoadQuad(q, first + 4 * q * p.place.lanes);
    [[unroll]] for (int q = 0; q < kQuads; ++q) {
      [[unroll]] for (int j = 1; j < 4; ++j) terms[q][j] = Plus(terms[q][j - 1], terms[q][j]);
    }
    ScanLanes();
    [[unroll]] for (int q = 0; q < kQuads; ++q) {
      const Value before = lane == 0 ? carry : Plus(carry, sums[q][Thread() - p.place.columns]);
      if (p.stage != kSummarizeChunks) StoreSums(q, first + 4 * q * p.place.lanes, before);
      carry = Plus(carry, sums[q][last_lane]);
    }
    barrier();
  }
  if (p.stage == kSummarizeChunks && lane == 0 && size > 0) PUT(total_offset, kTotalType, carry);
}
