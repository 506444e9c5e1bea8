// Groups that divide the experts, and ids as a router gives them.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

void RefineRouting(OpGenerator& generator);
void RefineExpertIds(OpGenerator& generator);
void RefineFusedMoe(OpGenerator& generator);

}  // namespace opcert
