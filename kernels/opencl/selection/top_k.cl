// The best k of each run, always sorted and stable. Ties go by position, so the order is total, and
// a candidate's place in a list is the number of those that beat it.
#include "kernels/opencl/selection/arguments.h"
#include "kernels/opencl/shared/numbers.cl"

#define FENCE barrier(CLK_LOCAL_MEM_FENCE)

#ifdef INTEGER
typedef long merit;
#define LEAST_MERIT LONG_MIN
#else
typedef int merit;
#define LEAST_MERIT INT_MIN
#endif

// Of an element of a run, in a tensor whose runs have this length.
INLINE int offset_of(struct SelectionArguments a, int run, int length, int position) {
  const int within = peel(&run, a.inner);
  return (run * length + position) * a.inner.value + within;
}

INLINE merit merit_of(global uchar* arena, struct SelectionArguments a, int run, int position) {
  const int at = offset_of(a, run, a.length, position);
#ifdef INTEGER
  const long value = load_integers(arena, a.x, at, false).x;
#else
  // Both zeros are equal, and so are all NaNs.
  const int bits = as_int(load(arena, a.x, at));
  const int magnitude = bits & INT_MAX;
  const int value = magnitude > 0x7F800000 ? INT_MAX : bits < 0 ? -magnitude : magnitude;
#endif
  return a.largest ? value : ~value;
}

INLINE int position_of(global uchar* arena, struct SelectionArguments a, int run, int candidate) {
  return a.from.at ? AT(int, a.from, run* a.candidates.value + candidate) : candidate;
}

INLINE bool beats(merit own, int position, merit other, int other_position) {
  return (own > other) | ((own == other) & (position < other_position));
}

INLINE void place(global uchar* arena, struct SelectionArguments a, int run, int list, int rank,
                  int position) {
  if (rank >= a.kept) return;
  if (a.to.at) {
    AT(int, a.to, run* a.survivors + list * a.kept + rank) = position;
    return;
  }
  const int from = offset_of(a, run, a.length, position);
  const int to = offset_of(a, run, a.kept, rank);
  const int bytes = a.x.element_bytes;
  if (bytes == 1) AT(uchar, a.values, to) = AT(uchar, a.x, from);
  if (bytes == 2) AT(ushort, a.values, to) = AT(ushort, a.x, from);
  if (bytes == 4) AT(uint, a.values, to) = AT(uint, a.x, from);
  if (bytes == 8) AT(ulong, a.values, to) = AT(ulong, a.x, from);
  store_index(arena, a.indices, to, position);
}

// One work-item for each candidate, which searches the other sorted lists of its block.
KERNEL merge_lists(global uchar* arena, struct SelectionArguments a) {
  int run = get_global_id(0);
  const int candidate = peel(&run, a.candidates);
  if (run >= a.runs) return;
  const int position = position_of(arena, a, run, candidate);
  const merit own = merit_of(arena, a, run, position);
  const int list = divide(candidate, a.block);
  const int start = list * a.block.value;
  const int count = min(a.block.value, a.candidates.value - start);
  int rank = 0;
  for (int first = 0; first < count && rank < a.kept;) {
    const int length = min(a.sorted.value, count - first);
    int low = 0, high = length;
    while (low < high) {
      const int middle = low + (high - low) / 2;
      const int other = position_of(arena, a, run, start + first + middle);
      if (beats(merit_of(arena, a, run, other), other, own, position)) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    rank += low;
    first += length;
  }
  place(arena, a, run, list, rank, position);
}

INLINE int rank_among(const local merit* merits, const local int* positions, int count, int own) {
  const merit value = merits[own];
  const int position = positions[own];
  int rank = 0;
  for (int i = 0; i < count; ++i) rank += beats(merits[i], positions[i], value, position);
  return rank;
}

// One work-group for each tile. Of the work-items' own best candidates, the kth is a bar that the
// best k all reach, and that few others do: at most those of k work-items.
KERNEL shortlist(global uchar* arena, struct SelectionArguments given) {
  local merit merits[kCandidatesEach * kLongestShortlist];
  local int positions[kCandidatesEach * kLongestShortlist];
  local merit bar;
  local int bar_position, listed;
  struct SelectionArguments a = given;
  FIXED;
  const int item = get_local_id(0);
  int run = get_group_id(0);
  const int list = peel(&run, a.lists);
  const int first = list * kShortlistTile + item;
  merit own[kCandidatesEach], best = LEAST_MERIT;
  int own_positions[kCandidatesEach], best_position = INT_MAX;
  UNROLLED for (int i = 0; i < kCandidatesEach; ++i) {
    own_positions[i] =
        position_of(arena, a, run, min(first + i * kGroupSize, a.candidates.value - 1));
  }
  UNROLLED for (int i = 0; i < kCandidatesEach; ++i) own[i] =
      merit_of(arena, a, run, own_positions[i]);
  UNROLLED for (int i = 0; i < kCandidatesEach; ++i) {
    if (first + i * kGroupSize < a.candidates.value &&
        beats(own[i], own_positions[i], best, best_position)) {
      best = own[i];
      best_position = own_positions[i];
    }
  }
  merits[item] = best;
  positions[item] = best_position;
  if (item == 0) {
    bar = LEAST_MERIT;
    bar_position = INT_MAX;
    listed = 0;
  }
  FENCE;
  if (first < a.candidates.value && rank_among(merits, positions, kGroupSize, item) == a.kept - 1) {
    bar = best;
    bar_position = best_position;
  }
  FENCE;
  UNROLLED for (int i = 0; i < kCandidatesEach; ++i) {
    if (first + i * kGroupSize < a.candidates.value &&
        !beats(bar, bar_position, own[i], own_positions[i])) {
      const int at = atomic_inc(&listed);
      merits[at] = own[i];
      positions[at] = own_positions[i];
    }
  }
  FENCE;
  for (int i = item; i < listed; i += kGroupSize) {
    place(arena, a, run, list, rank_among(merits, positions, listed, i), positions[i]);
  }
}
