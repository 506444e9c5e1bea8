// The roles and fields that families of ops add to their generators.
#pragma once

#include "generators/case/op_generator.h"

namespace opcert {

// For an op whose x, w or y may come with NAME_scale and NAME_zero_point.
OpGenerator WithQuantization(OpGenerator generator);
// For an op with w and bias, which may be quantized too.
OpGenerator WithWeights(OpGenerator generator);
// The fields m, n and k, for an output of m x n sums of k terms.
OpGenerator WithProductSizes(OpGenerator generator);
// For an op with WindowKeys().
OpGenerator WithWindow(OpGenerator generator);
// For a norm, with gamma and beta.
OpGenerator WithShift(OpGenerator generator);
// For an op whose x and y may be views, and so may these other inputs, which come after x.
OpGenerator WithViews(OpGenerator generator, std::vector<Viewable> others = {});
// The same for one that engines run in place.
OpGenerator WithViewsInPlace(OpGenerator generator, std::vector<Viewable> others = {});

}  // namespace opcert
