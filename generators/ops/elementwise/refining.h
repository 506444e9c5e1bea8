// The steps that the refinements of elementwise ops and reductions are written in.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "generators/case/op_generator.h"
#include "generators/data/patterns.h"

namespace opcert {

// Adds patterns of data/domain_data.h, or the op's own, which so many cases in 100 then get.
void AddPatterns(OpGenerator& generator, const std::vector<std::string>& patterns, int percent);

// `change` runs after whatever fills the inputs so far.
void AfterFilling(OpGenerator& generator, std::function<void(const Params&, Inputs&)> change);

// Folds all but one element in 16 into the function's domain. So a check can tell, even if the
// backend promises nothing outside it, and one that does is held to that.
template <class Fold>
void FoldMost(const Params& params, Tensor& tensor, Fold fold) {
  Edit(tensor,
       [fold, random = StreamOf(params, std::string(tensor.name) + " strays")](
           double value, int64_t i) { return random.After(i).OneIn(16) ? value : fold(value); });
}

// The same significand, with an exponent no further from 0 than `limit`.
double WithExponentUpTo(int limit, double value);

}  // namespace opcert
