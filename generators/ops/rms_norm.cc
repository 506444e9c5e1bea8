#include "generators/ops/normalization_generator.h"

namespace opcert {

OpGenerator RmsNormGenerator() { return TrailingNormalizationGenerator("rms_norm"); }

}  // namespace opcert
