#include "reference/ops/normalization/normalization.h"

namespace opcert {

Op RmsNormOp() { return TrailingNormalizationOp("rms_norm", false); }

}  // namespace opcert
