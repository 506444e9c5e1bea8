// The cases that reach for what engines do at the sizes of real models. They cost much more than
// the others, so they come at fixed places in a sweep: chance would give one seed many, and another
// none.
#pragma once

#include <optional>

#include "generators/draw/draw.h"

namespace opcert {

// In all the tensors of one generated case.
constexpr int64_t kMostSweptElements = 4'400'000;

// The budget of the case at this index of a sweep, if it is one of them.
std::optional<Budget> ReachAt(int64_t index, SweepMode mode, Dice& dice);

// Whether a sweep that many jobs run at once has the memory for so many of its size.
bool FitsPlainSweep(const Signature& signature, int64_t count = 1);
// The same, and whether its work stays near what was meant.
bool FitsBudget(const Signature& signature, Budget budget);
// A race is lost only now and then, so a case that can hold one is run as often as its cost allows.
void DrawManyRuns(Budget budget, Dice& dice, Case& test);

void AddReachFeatures(const Params& params, const Signature& signature, Features& features);

// Of the least of the sizes that a kernel tiles.
constexpr std::string_view TileLevel(int64_t n) {
  return n < 16 ? "1-15" : n < 64 ? "16-63" : n < 256 ? "64-255" : "256+";
}

}  // namespace opcert
