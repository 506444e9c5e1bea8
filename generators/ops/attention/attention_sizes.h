// The sizes of an attention case, and the scale that goes with them.
#pragma once

#include "generators/draw/dice.h"
#include "reference/op/params.h"

namespace opcert {

struct AttentionSizes {
  int64_t batch = 1;
  int64_t kv_heads = 1;
  int64_t sharing = 1;  // Query heads for each key head.
  int64_t queries = 1;
  int64_t keys = 1;
  int64_t depth = 1;
  int64_t width = 0;  // Of a value, if it is not the depth.
};

AttentionSizes DrawAttentionSizes(Dice& dice, Budget budget);

// Sets `scale` now and then.
void DrawAttentionScale(Dice& dice, Params& params);

// Whether real models have heads of this size, and so engines a kernel for it.
bool IsModelDepth(int64_t depth);

}  // namespace opcert
