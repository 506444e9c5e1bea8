#include "generators/ops/normalization/normalization_generator.h"

namespace opcert {

OpGenerator LayerNormGenerator() { return TrailingNormalizationGenerator("layer_norm"); }

}  // namespace opcert
