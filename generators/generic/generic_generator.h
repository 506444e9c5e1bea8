// The generator that follows from a signature, for an op that has none of its own.
#pragma once

#include <memory>

#include "generators/case/op_generator.h"
#include "reference/spec/symbolic_op.h"

namespace opcert {

OpGenerator GenericGenerator(const std::shared_ptr<const SymbolicOp>& op);

}  // namespace opcert
