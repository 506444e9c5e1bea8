#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

// A work-item of a rotation takes this many heads, which share their angles.
enum { kRotatedHeads = 4 };

// x is [outer, heads, inner, depth], and positions [outer, inner].
struct RopeArguments {
  struct Ref x, y, positions;
  struct Ref cos, sin;  // Tables, or else:
  struct Ref frequencies, factors;
  struct Divisor spans;  // Of eight features, in a head: first the turned ones, then the rest.
  struct Divisor inner, head_groups;
  int heads, depth, pairs, count;
  int interleaved, tables;
  int whole;  // Each quad is one aligned vector.
  float frequency_scale, gain;
};

// Row i of `from` goes to row places[i] of `to`; or, with `gathers`, the other way round.
struct RowArguments {
  struct Ref from, to, places;
  struct Ref scales;  // A divisor for each head.
  struct Divisor quads, head_length;
  int length, count;
  int gathers, whole;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
