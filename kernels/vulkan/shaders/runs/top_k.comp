#version 450
// One round of a merge sort that keeps only the best of each list. A thread takes one entry, and
// counts those that beat it in the lists that merge with its own. At first each element is a list.
#include "common.glsl"
#include "elements.glsl"
#include "runs/interface.h"

PARAMS(TopParams)
OUTPUT(1, Y)  // The merged lists, or in the last round the values.
ELEMENTS(2, X)
TABLE(3, uvec4, entries)
OUTPUT(4, Indices)

int run, run_offset;

// An integer that is greater for a better element. NaN is above every number, and -0 equals 0.
Long KeyOf(int position) {
  const int at = run_offset + position * p.inner.size;
  Long key;
  if (IsInteger(p.type)) {
    key = XLong(at, p.type);
  } else {
    const int bits = floatBitsToInt(X(at, p.type));
    const int size = bits & 0x7FFFFFFF;
    key = LongOf(size > 0x7F800000 ? 0x7FFFFFFF : bits < 0 ? -size : size);
  }
  return p.largest != 0 ? key : ~key;
}

// A key and its position.
uvec3 Entry(int list, int place) {
  if (p.span == 1) return uvec3(KeyOf(list), list);
  return READ(entries, (run * p.lists.size + list) * p.kept.size + place).xyz;
}

bool Beats(uvec3 a, uvec3 b) { return a.xy == b.xy ? a.z < b.z : IsLess(b.xy, a.xy); }

int LengthOf(int list) { return min(p.kept.size, p.size - list * p.span); }

int CountBetter(int list, uvec3 entry) {
  int low = 0, high = LengthOf(list);
  while (low < high) {
    const int middle = (low + high) >> 1;
    if (Beats(Entry(list, middle), entry)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void main() {
  run = Group() * kThreads + Thread();
  const int place = Peel(run, p.kept);
  const int list = Peel(run, p.lists);
  if (run >= p.runs || place >= LengthOf(list)) return;
  int outer = run;
  const int column = Peel(outer, p.inner);
  run_offset = outer * p.size * p.inner.size + column;

  const uvec3 entry = Entry(list, place);
  const int merged = list / kListsPerMerge;
  const int end = min((merged + 1) * kListsPerMerge, p.lists.size);
  int rank = place;
  for (int other = merged * kListsPerMerge; other < end && rank < p.merged_kept; ++other) {
    if (other != list) rank += CountBetter(other, entry);
  }
  if (rank >= p.merged_kept) return;
  if (p.merged_lists > 1) {
    Y_lines[(run * p.merged_lists + merged) * p.merged_kept + rank] = uvec4(entry, 0);
    return;
  }
  const int at = (outer * p.merged_kept + rank) * p.inner.size + column;
  YPutLong(at, p.type, XLong(run_offset + int(entry.z) * p.inner.size, p.type));
  IndicesPutLong(at, p.index_type, Long(entry.z, 0));
}
