// What the ops share that normalize runs of consecutive elements, then scale and shift.
#pragma once

#include "reference/op/op.h"

namespace opcert {

// Checks eps, hands it over as an f32, and adds the constant inputs gamma and perhaps beta.
void DescribeNormalization(const Params& params, const Shape& parameter_shape, bool gamma,
                           bool beta, Signature& signature);

// Normalizes `rows` of x, then scales and shifts. gamma and beta take `parameter_shape`.
Outputs DefineNormalization(const Params& params, const Operands& in, bool centred,
                            const Shape& rows, const Shape& parameter_shape);

// layer_norm and rms_norm, which normalize over the axes from `axis` on.
Op TrailingNormalizationOp(std::string_view name, bool centred);

}  // namespace opcert
