// Normalizations and, with SOFTMAX, softmax: two statistics for each run, then a map.
//
// A team holds a chunk of a run in registers and reduces it by a tree. If that is the whole run, x
// is read once. Otherwise join_chunks merges the statistics and map_chunks reads x again.

enum { kSum, kMaximum };
TEAM_REDUCTION(team_reduce, float, mode == kSum ? a + b : fmax(a, b))

#define CHUNK (4 * kHeldQuads * kGroupSize)
#define EACH_QUAD _Pragma("unroll") for (int i = 0; i < kHeldQuads; ++i)

struct Chunk {
  int run, at, first_channel;
  int first, stride;  // Of this work-item's quads, in elements of the run.
  int length;         // 0 for a team past the last run.
};

INLINE struct Chunk locate_chunk(struct RunArguments a, int index) {
  struct Chunk chunk;
  chunk.first = peel(&index, a.chunks) * CHUNK + 4 * team_lane(a.team);
  chunk.stride = 4 * team_lanes(a.team);
  chunk.length = index < a.runs ? a.length : 0;
  chunk.run = index = min(index, a.runs - 1);
  chunk.first_channel = peel(&index, a.groups) * a.channels;
  chunk.at = index * a.x.image;
  return chunk;
}

// How many elements are left from this work-item's quad i on.
INLINE int left(struct Chunk chunk, int i) { return chunk.length - chunk.first - i * chunk.stride; }

// The offsets of quad i, and its channels. Past the run's end they repeat elements of the run.
INLINE int4 locate_quad(struct RunArguments a, struct Chunk chunk, int i, int4* channels) {
  const int first = chunk.first + i * chunk.stride;
  if (a.quads) {
    int element = min(first, a.length - 4);
    const int lane = peel(&element, a.width);
    const int pixel = peel(&element, a.pixels);
    const int channel = chunk.first_channel + element * a.width.value + lane;
    *channels = a.width.value == 1 ? (int4)(channel) : channel + LANES;
    return chunk.at + channel_offsets(a.x, channel).x + pixel * a.x.column;
  }
  const int4 elements = at_most(first + LANES, a.length - 1);
  const int4 places = divide4(elements, a.width);
  const int4 blocks = divide4(places, a.pixels);
  *channels = chunk.first_channel + (blocks - places) * a.width.value + elements;
  return chunk.at + channel_offsets(a.x, *channels) +
         (places - blocks * a.pixels.value) * a.x.column;
}

INLINE void load_chunk(global uchar* arena, struct RunArguments a, struct Chunk chunk, float4* x) {
  int4 channels;
  EACH_QUAD x[i] = load4(arena, a.x.data, locate_quad(a, chunk, i, &channels), a.quads);
}

INLINE float sum_chunk(local float* shared, struct RunArguments a, struct Chunk chunk,
                       float4* terms) {
  EACH_QUAD terms[i] = keep(terms[i], left(chunk, i), 0);
  return team_reduce(shared, a.team, sum_lanes((terms[0] + terms[1]) + (terms[2] + terms[3])),
                     kSum);
}

INLINE float chunk_length(struct RunArguments a, int chunk) {
  return (float)min(CHUNK, a.length - chunk * CHUNK);
}

#ifdef SOFTMAX
// The statistics are the maximum and the sum of exp(x - maximum).
INLINE float4 term(float4 x, float first) { return exp(x - (first == -INFINITY ? 0 : first)); }
INLINE float2 settle(struct RunArguments a, float first, float second) {
  return (float2)(first, 1 / second);
}
INLINE float4 map(global uchar* arena, struct RunArguments a, float4 x, int4 channels, float2 run) {
  return term(x, run.x) * run.y;
}
#else
// The statistics are the mean and the sum of (x - mean)^2.
INLINE float4 term(float4 x, float first) { return (x - first) * (x - first); }
INLINE float2 settle(struct RunArguments a, float first, float second) {
  return (float2)(first, rsqrt(second / (float)a.length + a.eps));
}
INLINE float4 load_parameter(global uchar* arena, struct RunArguments a, struct Ref ref, int4 at) {
  if (a.quads && a.width.value == 1) return load(arena, ref, at.x);
  return load4(arena, ref, at, a.quads);
}
INLINE float4 map(global uchar* arena, struct RunArguments a, float4 x, int4 channels, float2 run) {
  x = (x - run.x) * run.y;
  if (a.gamma.at) x *= load_parameter(arena, a, a.gamma, channels);
  if (a.beta.at) x += load_parameter(arena, a, a.beta, channels);
  return x;
}
#endif

// With ALL_F32 the loop is short enough to unroll; otherwise the quads rotate through x[0].
INLINE void store_chunk(global uchar* arena, struct RunArguments a, struct Chunk chunk, float4* x,
                        float2 run) {
#ifdef ALL_F32
#pragma unroll
#endif
  for (int i = 0; i < kHeldQuads && left(chunk, i) > 0; ++i) {
    int4 channels;
    const int4 at = locate_quad(a, chunk, i, &channels);
    store4(arena, a.y, at, left(chunk, i), a.quads, map(arena, a, x[0], channels, run));
    x[0] = x[1];
    x[1] = x[2];
    x[2] = x[3];
  }
}

KERNEL reduce_chunks(global uchar* arena, struct RunArguments a) {
  local float shared[kGroupSize];
  const struct Chunk chunk = locate_chunk(a, team_index(a.team));
  float4 x[kHeldQuads], terms[kHeldQuads];
  load_chunk(arena, a, chunk, x);
#ifdef SOFTMAX
  float4 most = -INFINITY;
  EACH_QUAD most = fmax(most, keep(x[i], left(chunk, i), -INFINITY));
  const float first =
      team_reduce(shared, a.team, fmax(fmax(most.x, most.y), fmax(most.z, most.w)), kMaximum);
#else
  EACH_QUAD terms[i] = x[i];
  const float total = sum_chunk(shared, a, chunk, terms);
  const float first = a.centred ? total / chunk_length(a, chunk.first / CHUNK) : 0;
#endif
  EACH_QUAD terms[i] = term(x[i], first);
  const float second = sum_chunk(shared, a, chunk, terms);
  if (!a.partials.at) {
    store_chunk(arena, a, chunk, x, settle(a, first, second));
  } else if (get_local_id(0) == 0) {
    AT(float2, a.partials, get_group_id(0)) = (float2)(first, second);
  }
}

// Kahan's sum, whose error is that of two additions however many terms it has.
INLINE float2 add_compensated(float2 total, float value) {
  const float corrected = value - total.y;
  const float next = total.x + corrected;
  return (float2)(next, isfinite(next) ? (next - total.x) - corrected : 0);
}

// One work-group for each run.
KERNEL join_chunks(global uchar* arena, struct RunArguments a) {
  local float shared[kGroupSize];
  const int first_chunk = get_group_id(0) * a.chunks.value;
  float2 total = 0;
#ifdef SOFTMAX
  float most = -INFINITY;
  for (int i = get_local_id(0); i < a.chunks.value; i += kGroupSize) most = fmax(most, AT(float2, a.partials, first_chunk + i).x);
  const float first = team_reduce(shared, a.team, most, kMaximum);
#else
  for (int i = get_local_id(0); i < a.chunks.value; i += kGroupSize) {
    total = add_compensated(total, AT(float2, a.partials, first_chunk + i).x * chunk_length(a, i));
  }
  const float first = team_reduce(shared, a.team, total.x, kSum) / (float)a.length;
  total = 0;
#endif
  for (int i = get_local_id(0); i < a.chunks.value; i += kGroupSize) {
    const float moved = term(AT(float2, a.partials, first_chunk + i).x, first).x;
#ifdef SOFTMAX
    total = add_compensated(total, AT(float2, a.partials, first_chunk + i).y * moved);
#else
    total = add_compensated(total, AT(float2, a.partials, first_chunk + i).y + chunk_length(a, i) * moved);
#endif
  }
  const float second = team_reduce(shared, a.team, total.x, kSum);
  if (get_local_id(0) == 0) AT(float2, a.totals, get_group_id(0)) = settle(a, first, second);
}

// Goes backwards, since the end of x is what the cache still holds.
KERNEL map_chunks(global uchar* arena, struct RunArguments a) {
  const struct Chunk chunk = locate_chunk(a, get_num_groups(0) - 1 - get_group_id(0));
  float4 x[kHeldQuads];
  load_chunk(arena, a, chunk, x);
  store_chunk(arena, a, chunk, x, AT(float2, a.totals, chunk.run));
}
