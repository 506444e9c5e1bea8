#include "generators/case/inputs.h"
#include "generators/shrink/shrink.h"
#include "generators/views/shared_values.h"

namespace opcert {
namespace {

// Ones before zeros: a fault that turns out a zero stays visible.
int Plainness(double value) {
  if (value == 1 || value == 0) return value == 1 ? 0 : 1;
  if (!std::isfinite(value)) return 1000;
  const int fraction_bits = std::max(0, -Exponent(Granule(value)));
  return 2 + 2 * (fraction_bits + std::abs(Exponent(value))) + (value < 0);
}

std::vector<double> PlainerNumbers(double value) {
  std::vector<double> plainer;
  for (const double candidate : {1.0, 0.0, -1.0, 2.0, std::round(value), std::trunc(value / 2),
                                 std::round(value * 4) / 4, RoundNearest(value, kBf16), -value}) {
    if (Plainness(candidate) < Plainness(value)) plainer.push_back(candidate + 0.0);
  }
  return plainer;
}

void Put(const std::string& name, std::vector<double> values, Case& test) {
  if (std::all_of(values.begin(), values.end(), [&](double v) { return v == values[0]; })) {
    values.resize(1);
  }
  test.values[name] = std::move(values);
}

void AddPlainerTensors(const Case& test, const Tensor& tensor, std::vector<Case>& steps) {
  const std::string name(tensor.name);
  const std::vector<double>& values = tensor.values;
  const auto add = [&](std::vector<double> changed) {
    Put(name, std::move(changed), steps.emplace_back(test));
  };
  const int worst =
      Plainness(*std::max_element(values.begin(), values.end(),
                                  [](double a, double b) { return Plainness(a) < Plainness(b); }));
  const TensorRole role = test.kind->generator.TraitsOf(name).role;
  const bool additive = role == TensorRole::kAddend || role == TensorRole::kZeroPoint;
  if (additive && test.values.at(name) == std::vector{0.0}) return;
  if (additive) add({0});
  if (test.values.at(name).size() == 1) {
    for (const double plainer : PlainerNumbers(values[0])) add({plainer});
    return;
  }
  add({1});
  std::vector<double> counting(values.size());
  for (size_t i = 0; i < counting.size(); ++i) counting[i] = static_cast<double>(i + 1);
  if (values == counting) return;
  if (worst > 1) add(counting);
  for (size_t i = 0; i < values.size(); ++i) {
    for (const double plainer : PlainerNumbers(values[i])) {
      std::vector<double> changed = values;
      changed[i] = plainer;
      add(std::move(changed));
    }
  }
}

}  // namespace

std::vector<Case> SimplerValues(const Case& test) {
  const Signature signature = test.Describe();
  if (!signature.Valid() || signature.InputElements() > kMaxInlineElements) return {};
  // Values that are shared could change only all together.
  if (SharesValues(signature, PlacesOf(*test.kind, test.params, signature))) return {};
  const Inputs inputs = MakeInputs(test, signature);
  std::vector<Case> steps;
  const bool inlined = std::all_of(inputs.tensors.begin(), inputs.tensors.end(),
                                   [&](const Tensor& t) { return test.values.contains(t.name); });
  if (inlined) {
    for (const Tensor& tensor : inputs.tensors) AddPlainerTensors(test, tensor, steps);
  } else {
    Case& written = steps.emplace_back(test);
    for (const Tensor& tensor : inputs.tensors) {
      Put(std::string(tensor.name), tensor.values, written);
    }
  }
  std::erase_if(steps, [](Case& step) { return !Runnable(step); });
  return steps;
}

}  // namespace opcert
