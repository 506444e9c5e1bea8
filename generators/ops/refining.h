// Steps that refinements share.
#pragma once

#include <string>
#include <vector>

#include "generators/case/op_generator.h"

namespace opcert {

// For attributes whose valid values depend on the sizes. All else is drawn with these at their
// defaults, and then `draw` sets them. The op is one of `family`.
void DrawAfterSizes(OpGenerator& generator, const std::vector<OpSpec>& family,
                    const std::vector<std::string>& attributes,
                    std::function<void(Dice& dice, Params& params)> draw);

// `fill` runs after the generator's own, and may replace what that made.
void FillAfter(OpGenerator& generator, decltype(OpGenerator::fill) fill);

// A further value of `data`, which this share of cases get. `fill` starts from uniform data.
void AddPattern(OpGenerator& generator, const std::string& name, int percent,
                decltype(OpGenerator::fill) fill);

// Given values of the tensor must pass this too.
void CheckAfter(OpGenerator& generator, const std::string& tensor,
                decltype(TensorTraits::check) check);

// No view repeats its elements, and it is never another tensor.
void KeepDistinct(OpGenerator& generator, std::string_view tensor);

// The size of the first shape along the case's `axis`.
int64_t AxisLength(const Params& params);

}  // namespace opcert
