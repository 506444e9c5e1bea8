// How a team of work-items holds a chunk of a run in registers.
#include "kernels/opencl/reduction/arguments.h"
#include "kernels/opencl/shared/numbers.cl"
#include "kernels/opencl/shared/teams.cl"

#define EACH_QUAD UNROLLED for (int i = 0; i < a.held; ++i)

struct Chunk {
  int run, index;  // The index is that within the run.
  int at, first_channel;
  int first, stride;  // Of this work-item's quads, in elements of the run.
  int length;         // Of the run; 0 for a team past the last one.
};

// Neighbouring teams take neighbours in memory.
INLINE struct Chunk locate_chunk(struct RunArguments a, int team) {
  struct Chunk chunk;
  chunk.length = team < a.runs.value * a.chunks.value ? a.length : 0;
  team = min(team, a.runs.value * a.chunks.value - 1);
  if (!a.split) {
    chunk.index = 0;
    chunk.run = team;
  } else if (a.team.interleaved) {
    chunk.run = peel(&team, a.runs);
    chunk.index = team;
  } else {
    chunk.index = peel(&team, a.chunks);
    chunk.run = team;
  }
  chunk.first = chunk.index * a.chunk_length + 4 * team_lane(a.team);
  chunk.stride = 4 * team_lanes(a.team);
  int image = chunk.run;
  chunk.first_channel = peel(&image, a.groups) * a.channels;
  chunk.at = image * a.x.image;
  return chunk;
}

// How many elements are left from this work-item's quad i on.
INLINE int left(struct Chunk chunk, int i) { return chunk.length - chunk.first - i * chunk.stride; }

// The offsets of quad i, and its channels. Past the run's end they repeat elements of the run.
INLINE int4 locate_quad(struct RunArguments a, struct Chunk chunk, int i, int4* channels) {
  const int first = chunk.first + i * chunk.stride;
  const int4 elements =
      a.quads ? min(first, a.length - 4) + LANES : at_most(first + LANES, a.length - 1);
  if (a.plain) {
    *channels = a.backwards ? a.length - 1 - elements : elements;
    if (a.quads) return chunk.at + (a.backwards ? (*channels).w : (*channels).x);
    return chunk.at + chunk.first_channel + *channels * a.groups.value;
  }
  if (a.quads) {
    int element = elements.x;
    const int lane = peel(&element, a.width);
    const int pixel = peel(&element, a.pixels);
    const int channel = chunk.first_channel + element * a.width.value + lane;
    *channels = a.width.value == 1 ? (int4)(channel) : channel + LANES;
    return chunk.at + channel_offsets(a.x, channel).x + pixel * a.x.column;
  }
  const int4 places = divide4(elements, a.width);
  const int4 blocks = divide4(places, a.pixels);
  *channels = chunk.first_channel + (blocks - places) * a.width.value + elements;
  return chunk.at + channel_offsets(a.x, *channels) +
         (places - blocks * a.pixels.value) * a.x.column;
}

// Between the order of a run and that of a vector in memory.
INLINE number4 turned(struct RunArguments a, number4 quad) {
  return a.backwards && a.quads ? quad.wzyx : quad;
}

// Runs hold no type of 4 bits, nor any small float.
INLINE number4 load_quad(global uchar* arena, struct Ref ref, int4 at, bool whole) {
#ifdef INTEGER
  return load_integers(arena, ref, at, whole);
#else
  return load4(arena, ref, at, whole);
#endif
}

INLINE void store_quad(global uchar* arena, struct Ref ref, int4 at, int count, bool whole,
                       number4 value) {
#ifdef INTEGER
  store_integers(arena, ref, at, count, whole, value);
#else
  store4(arena, ref, at, count, whole, value);
#endif
}

INLINE void load_chunk(global uchar* arena, struct RunArguments a, struct Chunk chunk, number4* x) {
  EACH_QUAD {
    int4 channels;
    const int4 at = locate_quad(a, chunk, i, &channels);
    x[i] = turned(a, load_quad(arena, a.x.data, at, a.quads));
    if (a.has_residual) x[i] += load_quad(arena, a.residual, at, a.quads);
  }
}

INLINE void store_chunk(global uchar* arena, struct RunArguments a, struct Chunk chunk,
                        struct Ref ref, const number4* x) {
  EACH_QUAD {
    int4 channels;
    const int4 at = locate_quad(a, chunk, i, &channels);
    if (left(chunk, i) > 0) store_quad(arena, ref, at, left(chunk, i), a.quads, turned(a, x[i]));
  }
}
