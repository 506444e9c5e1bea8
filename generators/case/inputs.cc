#include "generators/case/inputs.h"

#include "generators/data/nonfinite_data.h"
#include "generators/data/patterns.h"
#include "generators/views/shared_values.h"
#include "reference/dense/elements.h"

namespace opcert {
namespace {

// The inputs of a case are held as doubles up to this many. Beyond, only its small ones are.
constexpr int64_t kMostHeld = 1 << 19;
constexpr int64_t kAlwaysHeld = 1 << 16;

// Patterns hold no subnormals, which belong to special=subnormal, unless nothing flushes them.
void RoundToType(ElementType type, std::span<double> values) {
  // Patterns make whole numbers for integer types.
  if (!IsFloat(type)) {
    const double low = Lowest(type);
    const double high = Highest(type);
    for (double& value : values) value = std::min(std::max(value, low), high) + 0.0;
    return;
  }
  if (IsMiniFloat(type)) return RoundToMini(type, values);
  RoundToNormal(FormatOf(type), values);
}

void RoundToType(Tensor& tensor) {
  EditParts(tensor, [type = tensor.type](int64_t /*first*/, std::span<double> part) {
    RoundToType(type, part);
  });
}

void PlantSpecials(const Params& params, Tensor& x) {
  const std::string_view special = params.Word("special");
  const Random random = StreamOf(params, "special");
  const int64_t count = ElementCount(x.shape);
  if (special == "subnormal") {
    return Edit(x, [=, format = FormatOf(x.type)](double value, int64_t i) {
      if (i >= (count + 1) / 2) return value;
      Random from = random.After(2 * i);
      const double steps = from.Whole(1, Pow2(format.digits - 1) - 1);
      return from.WithSign(steps * format.Ulp(0));
    });
  }
  PlantNonfinite(special == "nan", params.Word("special_at"), random, x);
}

Inputs Generate(const CaseKind& kind, const Params& params, const Signature& signature) {
  const bool hold_all = signature.InputElements() <= kMostHeld;
  Inputs inputs;
  for (const TensorSpec& spec : signature.inputs) {
    inputs.tensors.push_back(
        BlankTensor(spec, hold_all || ElementCount(spec.shape) <= kAlwaysHeld));
  }
  kind.generator.fill(params, signature, inputs);
  for (Tensor& tensor : inputs.tensors) RoundToType(tensor);
  if (params.Has("special")) {
    const std::vector<size_t> takers = InputsForSpecials(kind, signature);
    const int64_t taker = StreamOf(params, "special input").Between(0, std::ssize(takers) - 1);
    Tensor& special = inputs.tensors[takers.at(taker)];
    PlantSpecials(params, special);
    // A type that lacks the value gets the nearest that it has.
    if (IsMiniFloat(special.type)) RoundToType(special);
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
    if (values.size() == 1) {
      FillConstant(*tensor, values[0]);
    } else {
      *tensor = {TensorSpec(*tensor), values};
    }
    inputs.random_signs = false;
  }
  ShareValues(signature, PlacesOf(*test.kind, test.params, signature), inputs);
  return inputs;
}

Inputs MakeSecondInputs(const Case& test, const Params& params, const Signature& signature,
                        const Inputs& first) {
  Inputs inputs = Generate(*test.kind, params, signature);
  for (Tensor& tensor : inputs.tensors) {
    if (tensor.constant && params.Word("reuse") != "constants") tensor = first[tensor.name];
  }
  ShareValues(signature, PlacesOf(*test.kind, params, signature), inputs);
  inputs.random_signs = inputs.random_signs && first.random_signs;
  return inputs;
}

}  // namespace opcert
