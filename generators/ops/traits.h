// The roles and fields that families of ops add to their generators.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For an op whose x, w or y may come with NAME_scale and NAME_zero_point.
OpGenerator WithQuantization(OpGenerator generator);
// For an op with w and bias, which may be quantized too.
OpGenerator WithWeights(OpGenerator generator);
// For an op with WindowKeys().
OpGenerator WithWindow(OpGenerator generator);
// For an op with beta.
OpGenerator WithShift(OpGenerator generator);

}  // namespace opcert
