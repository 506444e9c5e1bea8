// Attention data in which no block of keys can go missing, and no scale be wrong, unseen.
//
// Averaging hides a lost key, so V is sparse: each run of up to 16 keys feeds one output column,
// with one sign. The keys of a column score nearly alike, so that each has its share of it, and the
// columns score far apart, so that the scale matters. Where several queries share the keys, each
// favours another part of every column.
#pragma once

#include "generators/data/random.h"
#include "reference/tensor/tensor.h"

namespace opcert {

// The tensors are zeroed, and `scale` is positive.
void FillEveryKey(double scale, Random random, Tensor& x, Tensor& key, Tensor& value);

}  // namespace opcert
