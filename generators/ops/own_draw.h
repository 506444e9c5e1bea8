// For a refinement that draws an op's sizes itself.
#pragma once

#include <functional>

#include "generators/case/op_generator.h"

namespace opcert {

// Replaces the generic draw. The type and each flag are drawn, other keys return to their defaults,
// and then `draw` sets the rest, until the case is valid.
void ReplaceDraw(OpGenerator& generator, std::function<void(Dice&, Budget, Params&)> draw);

}  // namespace opcert
