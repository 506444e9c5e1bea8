// Steps that take data over the whole of a type, and fold it back into a function's domain.
#pragma once

#include <string>
#include <vector>

#include "generators/data/patterns.h"
#include "generators/ops/refining.h"

namespace opcert {

// Adds patterns of data/domain_data.h for the activations, each to about this share of cases.
void AddDomainPatterns(OpGenerator& generator, const std::vector<std::string>& patterns,
                       int percent);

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
