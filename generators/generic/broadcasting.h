// The shapes of inputs that broadcast: how to draw, count and simplify them.
#pragma once

#include <vector>

#include "generators/draw/dice.h"
#include "generators/draw/features.h"
#include "reference/spec/symbolic_op.h"

namespace opcert {

// Takes axes from the lead and from the inputs that broadcast with it, which start with its shape.
// Returns whether it changed any.
bool DrawBroadcasts(const SymbolicOp& op, Dice& dice, Params& params);
void AddBroadcastFeatures(const SymbolicOp& op, const Params& params, Features& features);
// Steps that shrink or drop one axis in all of those shapes at once.
void AddSmallerBroadcasts(const SymbolicOp& op, const Params& params, std::vector<Params>& steps);

}  // namespace opcert
