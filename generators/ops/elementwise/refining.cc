#include "generators/ops/elementwise/refining.h"

#include "generators/data/domain_data.h"

namespace opcert {

void AddPatterns(OpGenerator& generator, const std::vector<std::string>& patterns, int percent) {
  Key& key = *std::ranges::find(generator.data_keys, "data", &Key::name);
  key.words.insert(key.words.end(), patterns.begin(), patterns.end());
  generator.draw_data = [=, usual = generator.draw_data](Dice& dice, const Signature& signature,
                                                         Params& params) {
    usual(dice, signature, params);
    std::vector<std::string> words = patterns;
    std::erase_if(words, [&](const std::string& word) { return !dice.Admits("data", word); });
    if (words.empty() || !dice.Chance(percent)) return;
    params.SetWord("data", words[dice.Between(0, std::ssize(words) - 1)]);
  };
  std::vector<std::string> activations;
  for (const TensorTraits& traits : generator.tensors) {
    if (traits.takes_specials) activations.push_back(traits.name);
  }
  generator.fill = [=, usual = generator.fill](const Params& params, const Signature& signature,
                                               Inputs& inputs) {
    usual(params, signature, inputs);
    for (const std::string& name : activations)
      FillDomain(params, signature.reduction, *inputs.Find(name));
  };
}

void AfterFilling(OpGenerator& generator, std::function<void(const Params&, Inputs&)> change) {
  generator.fill = [change = std::move(change), usual = generator.fill](
                       const Params& params, const Signature& signature, Inputs& inputs) {
    usual(params, signature, inputs);
    change(params, inputs);
  };
}

double WithExponentUpTo(int limit, double value) {
  if (value == 0) return value;
  const int exponent = Exponent(value);
  return value * Pow2(exponent % (limit + 1) - exponent);
}

}  // namespace opcert
