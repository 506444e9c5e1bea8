#version 450
// Every elementwise op and activation: y = function(a, b, c), over broadcasts and strides. A thread
// takes kQuads times four elements, which in a vector pipeline lie side by side or repeat.
#include "common.glsl"
#include "elements.glsl"
#include "maps/interface.h"

layout(constant_id = 2) const bool kVector = false;
layout(constant_id = 3) const int kQuads = 1;
layout(constant_id = 4) const int kFunction = -1;
layout(constant_id = 5) const int kRank = -1;
layout(constant_id = 6) const int kAType = -1;
layout(constant_id = 7) const int kType = -1;
layout(constant_id = 8) const int kYType = -1;
layout(constant_id = 9) const int kRepeats = -1;

PARAMS(MapParams)
OUTPUT(1, Y)
ELEMENTS(2, A)
ELEMENTS(3, B)
ELEMENTS(4, C)

int Function() { return FIXED(kFunction, p.function); }
int AType() { return FIXED(kAType, p.a_type); }
int Type() { return FIXED(kType, p.type); }
int YType() { return FIXED(kYType, p.y_type); }

// The bits of four elements. Only s64 has high words.
struct Quad {
  uvec4 low, high;
};

void Set(inout Quad quad, int j, Long bits) {
  quad.low[j] = bits.x;
  quad.high[j] = bits.y;
}

#ifdef INTEGER
#include "maps/integer_functions.glsl"
#else
#include "maps/float_functions.glsl"
#endif

ivec4 StridesOf(int axis) {
  return ivec4(p.axes[axis].a, p.axes[axis].b, p.axes[axis].c, p.axes[axis].y);
}

// An element's offsets in a, b, c and y.
ivec4 Locate(int element) {
  const int last = FIXED(kRank, p.rank) - 1;
  ivec4 offsets = ivec4(0);
  for (int axis = 0; axis < last; ++axis) {
    offsets += Peel(element, p.axes[axis].size) * StridesOf(axis);
  }
  return offsets + element * StridesOf(last);
}

#define LOAD(Name, operand, type, quad) \
  if (kVector) { \
    const int at = places[q][0][operand]; \
    const bool repeats = (FIXED(kRepeats, p.repeats) >> operand & 1) != 0; \
    quad.low = repeats ? uvec4(Name##Bits(at, type)) : Name##QuadBits(at, type); \
  } else { \
    [[unroll]] for (int j = 0; j < 4; ++j) { \
      Set(quad, j, Name##Long(places[q][j][operand], type)); \
    } \
    quad.low &= MaskOf(type); \
  }

int FirstOf(int q) { return 4 * ((Group() * kQuads + q) * kThreads + Thread()); }

void main() {
  ivec4 places[kQuads][4];
  Quad a[kQuads], b[kQuads], c[kQuads];
  // Spare threads read the last elements again, since a branch would keep the loads apart.
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    [[unroll]] for (int j = 0; j < (kVector ? 1 : 4); ++j) {
      places[q][j] = Locate(min(FirstOf(q) + j, p.count - (kVector ? 4 : 1)));
    }
    a[q] = b[q] = c[q] = Quad(uvec4(0), uvec4(0));
    LOAD(A, 0, AType(), a[q])
    if (Function() >= kMapAdd) { LOAD(B, 1, Type(), b[q]) }
    if (Function() == kMapWhere || Function() == kMapClamp) { LOAD(C, 2, Type(), c[q]) }
  }
  [[unroll]] for (int q = 0; q < kQuads; ++q) {
    const Quad y = Compute(a[q], b[q], c[q]);
    const int left = p.count - FirstOf(q);
    if (left >= 4 && (kVector || p.packs != 0)) {
      YPutQuadBits(places[q][0].w, YType(), y.low);
    } else if (!kVector) {
      [[unroll]] for (int j = 0; j < 4; ++j) {
        if (j < left) YPutLong(places[q][j].w, YType(), Long(y.low[j], y.high[j]));
      }
    }
  }
}
