#include "reference/ops/normalization/normalization.h"

namespace opcert {

Op LayerNormOp() { return TrailingNormalizationOp("layer_norm", true); }

}  // namespace opcert
