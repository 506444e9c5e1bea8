#include "generators/ops/normalization/normalization_generator.h"

namespace opcert {

OpGenerator RmsNormGenerator() { return TrailingNormalizationGenerator("rms_norm"); }

}  // namespace opcert
