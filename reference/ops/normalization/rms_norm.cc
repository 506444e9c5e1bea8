#include "reference/ops/normalization/normalization.h"

namespace opcert {

Op RmsNormOp() { return TrailingNormalizationOp<false>("rms_norm"); }

}  // namespace opcert
