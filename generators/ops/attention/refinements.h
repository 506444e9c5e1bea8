// What the family's ops need beyond their signatures.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For a padded batch, a ragged one, and both kinds of paged one.
void RefineFusedAttention(OpGenerator& generator);
void RefineCacheAppend(OpGenerator& generator);
void RefineMergeStates(OpGenerator& generator);
void RefineRope(OpGenerator& generator);
void RefineRopeFromBase(OpGenerator& generator);

}  // namespace opcert
