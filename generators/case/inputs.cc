#include "generators/case/inputs.h"

#include "generators/data/patterns.h"

namespace opcert {
namespace {

// Patterns hold no subnormals: those belong to special=subnormal.
void RoundToNormal(Tensor& tensor) {
  // Patterns make whole numbers for integer types.
  if (!IsFloat(tensor.type)) {
    const double low = Lowest(tensor.type);
    const double high = Highest(tensor.type);
    for (double& value : tensor.values) value = std::min(std::max(value, low), high) + 0.0;
    return;
  }
  const FloatFormat format = FormatOf(tensor.type);
  const double tiny = format.Tiny();
  const double largest = format.Largest();
  const int dropped = kF64.digits - format.digits;
  const uint64_t below_half = (uint64_t{1} << (dropped - 1)) - 1;
  for (double& value : tensor.values) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const auto rounded =
        std::bit_cast<double>((bits + below_half + (bits >> dropped & 1)) >> dropped << dropped);
    const double magnitude = std::abs(value);
    if ((magnitude < tiny) != (magnitude == 0)) [[unlikely]] {
      value = std::copysign(tiny, value);
    } else {
      value = magnitude <= largest ? rounded : RoundNearest(value, format);
    }
  }
}

void PlantSpecials(std::string_view special, Random random, Tensor& x) {
  const int64_t count = std::ssize(x.values);
  if (special == "subnormal") {
    const FloatFormat format = FormatOf(x.type);
    for (int64_t i = 0; i < (count + 1) / 2; ++i) {
      const double steps = random.Whole(1, Pow2(format.digits - 1) - 1);
      x.values[i] = random.WithSign(steps * format.Ulp(0));
    }
    return;
  }
  // Few enough that most outputs stay finite.
  for (int64_t planted = 0; planted <= count / 256; ++planted) {
    const int64_t index = random.Between(0, count - 1);
    x.values[index] = special == "nan" ? kNan : random.WithSign(kInfinity);
  }
}

Inputs Generate(const CaseKind& kind, const Params& params, const Signature& signature) {
  Inputs inputs;
  for (const TensorSpec& spec : signature.inputs) {
    inputs.tensors.push_back({spec, std::vector<double>(ElementCount(spec.shape))});
  }
  kind.generator.fill(params, signature, inputs);
  for (Tensor& tensor : inputs.tensors) RoundToNormal(tensor);
  if (params.Has("special")) {
    const std::vector<size_t> takers = InputsForSpecials(kind, signature);
    const int64_t taker = StreamOf(params, "special input").Between(0, std::ssize(takers) - 1);
    PlantSpecials(params.Word("special"), StreamOf(params, "special"),
                  inputs.tensors[takers.at(taker)]);
    inputs.random_signs = false;
  }
  return inputs;
}

}  // namespace

Inputs MakeInputs(const Case& test, const Signature& signature) {
  Inputs inputs = Generate(*test.kind, test.params, signature);
  for (const auto& [name, values] : test.values) {
    Tensor* tensor = inputs.Find(name);
    if (!tensor) continue;
    tensor->values = values.size() == 1 ? std::vector(tensor->values.size(), values[0]) : values;
    inputs.random_signs = false;
  }
  return inputs;
}

Inputs MakeSecondInputs(const Case& test, const Params& params, const Signature& signature,
                        const Inputs& first) {
  Inputs inputs = Generate(*test.kind, params, signature);
  for (Tensor& tensor : inputs.tensors) {
    if (tensor.constant) tensor.values = first[tensor.name].values;
  }
  inputs.random_signs = inputs.random_signs && first.random_signs;
  return inputs;
}

}  // namespace opcert
