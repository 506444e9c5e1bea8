// Rotary embeddings. A work-item turns four pairs, or copies eight other features, in a few heads.
#include "kernels/opencl/shared/numbers.cl"
#include "kernels/opencl/tokens/arguments.h"

#define EACH_HEAD UNROLLED for (int i = 0; i < kRotatedHeads; ++i)

KERNEL rope(global uchar* arena, struct RopeArguments given) {
  struct RopeArguments a = given;
  FIXED;
  int outer = get_global_id(0);
  if (outer >= a.count) return;
  const int span = peel(&outer, a.spans);
  const int inner = peel(&outer, a.inner);
  const int first_head = peel(&outer, a.head_groups) * kRotatedHeads;
  const int copied_span = span - (a.pairs + 3) / 4;
  const bool turns = copied_span < 0;

  // The two quads of features, and where each one's part of the head ends.
  int low = turns ? 8 * span : 2 * a.pairs + 8 * copied_span, high = low + 4;
  int low_end = turns ? 2 * a.pairs : a.depth;
  const int high_end = low_end;
  if (turns && !a.interleaved) {
    low = 4 * span;
    high = low + a.pairs;
    low_end = a.pairs;
  }
  const int4 lows = a.whole ? (int4)(low) : at_most(low + LANES, low_end - 1);
  const int4 highs =
      a.whole ? (int4)(min(high, high_end - 4)) : at_most(high + LANES, high_end - 1);
  const int position = (int)load_index(arena, a.positions, outer * a.inner.value + inner);

  int rows[kRotatedHeads];
  float4 x[kRotatedHeads][2];
  EACH_HEAD {
    rows[i] =
        ((outer * a.heads + min(first_head + i, a.heads - 1)) * a.inner.value + inner) * a.depth;
    x[i][0] = load4(arena, a.x, rows[i] + lows, a.whole);
    x[i][1] = load4(arena, a.x, rows[i] + highs, a.whole);
  }

  const int4 pairs = at_most((turns ? 4 * span : 0) + LANES, a.pairs - 1);
  float4 c, s;
  if (a.tables) {
    c = load4(arena, a.cos, position * a.pairs + pairs, a.whole);
    s = load4(arena, a.sin, position * a.pairs + pairs, a.whole);
  } else {
    float4 angle = (float)position * a.frequency_scale * GATHER(float, a.frequencies, pairs);
    if (a.factors.at) angle /= GATHER(float, a.factors, pairs);
    s = BY_LANES(sin, angle) * a.gain;
    c = BY_LANES(cos, angle) * a.gain;
  }

  EACH_HEAD {
    const float8 both = (float8)(x[i][0], x[i][1]);
    const float4 first = a.interleaved ? both.even : both.lo;
    const float4 second = a.interleaved ? both.odd : both.hi;
    float8 y = (float8)(first * c - second * s, first * s + second * c);
    if (a.interleaved) y = y.s04152637;
    if (!turns) y = both;
    if (first_head + i < a.heads) {
      store4(arena, a.y, rows[i] + lows, low_end - low, a.whole, y.lo);
      if (high < high_end) store4(arena, a.y, rows[i] + highs, high_end - high, a.whole, y.hi);
    }
  }
}
