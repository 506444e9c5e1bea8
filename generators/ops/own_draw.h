// For a refinement that draws an op's sizes itself.
#pragma once

#include <functional>

#include "generators/case/op_generator.h"

namespace opcert {

// Replaces the generic draw. The type and each flag are drawn, other keys return to their defaults,
// and then `draw` sets the rest, until the case is valid.
void ReplaceDraw(OpGenerator& generator, std::function<void(Dice&, Budget, Params&)> draw);

// For an op whose elements cost this many times the usual: its cases get so much less of a budget.
void ShareBudget(OpGenerator& generator, int64_t cost);

// Halves sizes at random, all but one that equals `kept`, until the product of the others is at
// most `room`. Over many axes, even the least that each is given multiplies to more than a budget
// has.
void Trim(Dice& dice, int64_t room, int64_t kept, Shape& sizes);

}  // namespace opcert
