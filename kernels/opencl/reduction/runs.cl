// The one skeleton of all reductions, searches and normalizations: two statistics for each run, and
// then a result or a map.
//
// A team holds a chunk of a run in registers and reduces it by a tree. If that is the whole run, x
// is read once. Otherwise join_chunks merges the statistics and map_chunks reads x again.
#include "kernels/opencl/reduction/statistics.cl"

TEAM_REDUCTION(team_fold, number, fold(mode, a, b))

// Of the first `count` lanes.
INLINE number fold_quad(struct RunArguments a, int how, number4 terms, int count) {
  if (!a.quads) terms = to_mask(LANES < count) ? terms : (number4)(neutral(how));
  const number total = fold(how, fold(how, terms.x, terms.y), fold(how, terms.z, terms.w));
  return count > 0 ? total : neutral(how);
}

INLINE number fold_chunk(local number* shared, struct RunArguments a, int how, number* totals) {
  UNROLLED for (int gap = 1; gap < kHeldQuads; gap *= 2) {
    UNROLLED for (int i = 0; i < kHeldQuads; i += 2 * gap) {
      if (i + gap < a.held) totals[i] = fold(how, totals[i], totals[i + gap]);
    }
  }
  return team_fold(shared, a.team, totals[0], how);
}

INLINE number chunk_length(struct RunArguments a, int chunk) {
  return (number)min(a.chunk_length, a.length - chunk * a.chunk_length);
}

// The general build folds even nothing, since PoCL compiles a barrier under a condition slowly.
INLINE bool skips_first(struct RunArguments a) {
  return IS_FIXED && first_fold(a.function) == kNothing;
}

// For a search, `second` is the merit within the chunk.
INLINE void store_result(global uchar* arena, struct RunArguments a, int run, int chunk,
                         number first, number second) {
  if (is_search(a.function)) {
    store_index(arena, a.y, run, chunk * a.chunk_length + (int)second * tie_sign(a));
    return;
  }
#ifndef INTEGER
  second = settle(a, first, second);
  if (maps(a.function)) {
    AT(float2, a.totals, run) = (float2)(first, second);
    return;
  }
#endif
  store_quad(arena, a.y, run, 1, false, second);
}

#ifndef INTEGER
INLINE void map_chunk(global uchar* arena, struct RunArguments a, struct Chunk chunk, float4* x,
                      float2 run) {
  EACH_QUAD {
    int4 channels;
    locate_quad(a, chunk, i, &channels);
    x[i] = map(arena, a, x[i], channels, run);
  }
  store_chunk(arena, a, chunk, a.y, x);
}
#endif

KERNEL reduce_chunks(global uchar* arena, struct RunArguments given) {
  local number shared[kGroupSize];
  struct RunArguments a = given;
  FIXED;
  const struct Chunk chunk = locate_chunk(a, team_index(a.team));
  number4 x[kHeldQuads];
  number totals[kHeldQuads];
  load_chunk(arena, a, chunk, x);
  if (a.has_residual) store_chunk(arena, a, chunk, a.sum, x);

  number first = 0;
  if (!skips_first(a)) {
    const int how = first_fold(a.function);
    EACH_QUAD totals[i] = fold_quad(a, how, x[i], left(chunk, i));
    first = fold_chunk(shared, a, how, totals);
    first = how == kNothing ? 0 : how == kAdding ? first / chunk_length(a, chunk.index) : first;
  }
  const int how = second_fold(a.function);
  EACH_QUAD {
    const int4 places = 4 * team_lane(a.team) + i * chunk.stride + LANES;
    totals[i] = fold_quad(a, how, term(a, x[i], first, places), left(chunk, i));
  }
  const number second = fold_chunk(shared, a, how, totals);

  const bool leads = chunk.length > 0 && team_lane(a.team) == 0;
  if (a.split) {
    if (leads) {
      AT(number, a.firsts, chunk.run * a.chunks.value + chunk.index) = first;
      AT(number, a.seconds, chunk.run * a.chunks.value + chunk.index) = second;
    }
  } else if (!maps(a.function)) {
    if (leads) store_result(arena, a, chunk.run, 0, first, second);
  } else {
#ifndef INTEGER
    if (left(chunk, 0) > 0)
      map_chunk(arena, a, chunk, x, (float2)(first, settle(a, first, second)));
#endif
  }
}

// A sum of floats is Kahan's, whose error is that of two additions however many terms it has.
INLINE number accumulate(int how, number total, number value, number* lost) {
#ifndef INTEGER
  if (how == kAdding) {
    const float corrected = value - *lost;
    const float next = total + corrected;
    *lost = isfinite(next) ? (next - total) - corrected : 0;
    return next;
  }
#endif
  return fold(how, total, value);
}

// One team for each run. Each chunk's second statistic is restated about the run's first.
KERNEL join_chunks(global uchar* arena, struct RunArguments a) {
  local number shared[kGroupSize];
  const int run = min(team_index(a.team), a.runs.value - 1);
  const int at = run * a.chunks.value;
  int how = first_fold(a.function);
  number total = neutral(how), lost = 0;
  for (int i = team_lane(a.team); i < a.chunks.value; i += team_lanes(a.team)) {
    const number own = AT(number, a.firsts, at + i);
    total = accumulate(how, total, how == kAdding ? own * chunk_length(a, i) : own, &lost);
  }
  number first = team_fold(shared, a.team, total, how);
  if (how == kAdding) first /= (number)a.length;

  how = second_fold(a.function);
  total = neutral(how);
  lost = 0;
  for (int i = team_lane(a.team); i < a.chunks.value; i += team_lanes(a.team)) {
    const number moved = term(a, AT(number, a.firsts, at + i), first, i).x;
    number own = AT(number, a.seconds, at + i);
    if (is_search(a.function)) own = moved;
    if (has_exponentials(a.function)) own *= moved;
    if (is_centred(a.function)) own += chunk_length(a, i) * moved;
    total = accumulate(how, total, own, &lost);
  }
  number second = team_fold(shared, a.team, total, how);

  if (team_lane(a.team) == 0 && team_index(a.team) < a.runs.value) {
    const int chunk = is_search(a.function) ? (int)second * tie_sign(a) : 0;
    if (is_search(a.function)) second = AT(number, a.seconds, at + chunk);
    store_result(arena, a, run, chunk, first, second);
  }
}

#ifndef INTEGER
// Goes backwards, since the end of x is what the cache still holds.
KERNEL map_chunks(global uchar* arena, struct RunArguments given) {
  struct RunArguments a = given;
  FIXED;
  const int group = get_num_groups(0) - 1 - get_group_id(0);
  const struct Chunk chunk =
      locate_chunk(a, group * teams_per_group(a.team) + team_in_group(a.team));
  if (left(chunk, 0) <= 0) return;
  float4 x[kHeldQuads];
  load_chunk(arena, a, chunk, x);
  map_chunk(arena, a, chunk, x, AT(float2, a.totals, chunk.run));
}
#endif
