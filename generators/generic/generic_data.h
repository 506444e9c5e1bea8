// The data of a signature's inputs: what each pattern means for each role.
#pragma once

#include <span>

#include "generators/draw/dice.h"
#include "reference/spec/symbolic_op.h"

namespace opcert {

Schema GenericDataKeys();
void DrawGenericData(Dice& dice, const Signature& signature, Params& params);
void FillByRole(const SymbolicOp& op, const Params& params, const Signature& signature,
                Inputs& inputs);

// Throws InputError if a value is outside the input's role. One value stands for all.
void CheckDomain(const TensorPattern& input, const Sizes& sizes, const TensorSpec& spec,
                 std::span<const double> values);

}  // namespace opcert
