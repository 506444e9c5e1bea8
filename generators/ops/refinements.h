// What a few ops need beyond their signatures, such as page tables that do not overlap.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// Wraps members of the generator that a built-in op's signature gave. Most ops need nothing.
void Refine(OpGenerator& generator);

}  // namespace opcert
