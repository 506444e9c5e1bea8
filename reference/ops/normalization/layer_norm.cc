#include "reference/ops/normalization/normalization.h"

namespace opcert {

Op LayerNormOp() { return TrailingNormalizationOp<true>("layer_norm"); }

}  // namespace opcert
