// The sizes of a case, for each reach of its budget.
#pragma once

#include <span>

#include "generators/draw/dice.h"

namespace opcert {

// One size for each limit. A limit of 1 fixes a size, and one of up to 9 keeps it small, as a batch
// is. Only sizes at edges heed the larger limits. `reduced` is the axis that the op sums along.
Shape DrawSizes(Dice& dice, Budget budget, const Shape& limits, size_t reduced);

// For sizes that multiply into work, and not into one tensor.
Budget ForProduct(Budget budget);
// For sizes whose every unit stands for this many elements or multiply-adds.
Budget VolumePer(int64_t cost, Budget budget);

// One of the ascending `sizes` up to `limit`, or else the first.
int64_t SizeAmong(Dice& dice, std::span<const int64_t> sizes, int64_t limit);
// A size of a real model up to `limit`, or now and then its neighbour.
int64_t ModelSize(Dice& dice, int64_t limit);
int64_t VocabularySize(Dice& dice);
// From `least` to half as much again: a round number, its neighbour, or any.
int64_t SizeFrom(Dice& dice, int64_t least);

constexpr int64_t RoundUpTo(int64_t multiple, int64_t size) {
  return (size + multiple - 1) / multiple * multiple;
}

// The largest number whose power of this degree is at most `volume`, and at least 1.
int64_t Root(int64_t volume, int64_t degree);

}  // namespace opcert
