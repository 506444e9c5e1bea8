#include "generators/ops/elementwise/folding.h"

#include "generators/data/domain_data.h"

namespace opcert {

void AddDomainPatterns(OpGenerator& generator, const std::vector<std::string>& patterns,
                       int percent) {
  const auto fill = [tensors = generator.tensors](const Params& params, const Signature& signature,
                                                  Inputs& inputs) {
    for (const TensorTraits& traits : tensors) {
      if (traits.takes_specials) FillDomain(params, signature.reduction, *inputs.Find(traits.name));
    }
  };
  for (const std::string& pattern : patterns) AddPattern(generator, pattern, percent, fill);
}

double WithExponentUpTo(int limit, double value) {
  if (value == 0) return value;
  const int exponent = Exponent(value);
  return value * Pow2(exponent % (limit + 1) - exponent);
}

}  // namespace opcert
