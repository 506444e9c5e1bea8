#ifdef __cplusplus
#pragma once
#include "kernels/opencl/shared/arguments.h"
namespace opcert::kernels::opencl {
#endif

// A work-group shortlists a tile, for a k of up to kLongestShortlist.
enum {
  kCandidatesEach = 16,
  kShortlistTile = kCandidatesEach * kGroupSize,
  kLongestShortlist = 128
};

// A pass turns each `block` candidates of a run into a sorted list of the best `kept`. Only a run's
// last list may be shorter. A candidate is a position in the run.
struct SelectionArguments {
  struct Ref x, values, indices;
  struct Ref from;  // Absent in the first pass, where every position is a candidate.
  struct Ref to;    // Absent in the last, which writes values and indices.
  struct Divisor inner;
  struct Divisor candidates, lists, block;  // In a run; that it gives; and for each of those.
  struct Divisor sorted;                    // The length of the lists in `from`.
  int runs, length;
  int kept, survivors;  // In a list, and in a run.
  int largest;
};

#ifdef __cplusplus
}  // namespace opcert::kernels::opencl
#endif
