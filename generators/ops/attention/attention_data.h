// The data patterns of attention. docs/case-line.md describes them.
#pragma once

#include <string>

#include "generators/case/op_generator.h"

namespace opcert {

Key AttentionDataKey();
// One that can expose a fault where a query sees this many keys, and values have this width.
const char* DrawAttentionPattern(Dice& dice, int64_t keys, int64_t depth, int64_t width);

struct AttentionPlan {
  double scale = 1;
  std::string stream = {};  // Sets the random numbers of one sequence apart from another's.
  Shape edges = {};         // Keys that are needles, beside the usual ones.
};

// The tensors are zeroed, and [batch, head, position, feature].
void FillAttentionPattern(const Params& params, const AttentionPlan& plan, Tensor& x, Tensor& key,
                          Tensor& value);

}  // namespace opcert
