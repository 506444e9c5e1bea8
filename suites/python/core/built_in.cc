#include "suites/python/core/built_in.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "generators/case/case_line.h"
#include "reference/primitives/source.h"
#include "reference/program/program.h"

namespace opcert::python {
namespace {

// How far the op's inputs are from the given ones.
int64_t Distance(const Case& test, const Outputs& given) try {
  const std::vector<TensorSpec> wanted = test.Describe().inputs;
  int64_t distance = 100 * std::abs(std::ssize(wanted) - std::ssize(given));
  for (size_t i = 0; i < std::min(wanted.size(), given.size()); ++i) {
    const Shape& shape = given[i].shape();
    distance += wanted[i].type != given[i].type();
    distance += wanted[i].shape.size() == shape.size() ? 0 : 10;
    for (size_t axis = 0; axis < std::min(shape.size(), wanted[i].shape.size()); ++axis) {
      distance += wanted[i].shape[axis] != shape[axis];
    }
  }
  return distance;
} catch (const InputError&) {
  return INT64_MAX;
}

// What the inputs suggest for a key. An option such as a stride shows in no input, and stays.
std::vector<Setting> Candidates(const Key& key, const Outputs& given) {
  std::set<Setting> all;
  for (const Value& input : given) {
    const Shape& shape = input.shape();
    const std::string type(Name(input.type()));
    if (key.NamesType() && std::ranges::count(key.words, type) > 0) all.emplace(type);
    if (key.kind == Key::Kind::kShape) all.emplace(shape);
    if (key.kind == Key::Kind::kPair && key.required && shape.size() >= 2) {
      all.emplace(Shape(shape.end() - 2, shape.end()));
    }
    for (size_t axis = 0; key.kind == Key::Kind::kInt && axis < shape.size(); ++axis) {
      if (key.min <= shape[axis] && shape[axis] <= key.max) all.emplace(Shape{shape[axis]});
    }
  }
  if (key.kind == Key::Kind::kInt && key.max == 1) all.insert({Shape{0}, Shape{1}});
  return {all.begin(), all.end()};
}

void FitKeys(const Outputs& given, Case& test) {
  std::vector<const Key*> open;
  for (const Key& key : test.Definition().keys) {
    const Key& own = *test.params.FindKey(key.name);
    if (!test.params.IsDefault(own)) continue;
    open.push_back(&own);
    if (!key.required) continue;
    test.params.Set(key.name, key.kind == Key::Kind::kShape  ? given[0].shape()
                              : key.kind == Key::Kind::kPair ? Shape{1, 1}
                                                             : Shape{1});
  }
  for (int64_t best = Distance(test, given), last = -1; best > 0 && best != last;) {
    last = best;
    for (const Key* key : open) {
      for (Setting& value : Candidates(*key, given)) {
        Case other = test;
        other.params.Set(key->name, std::move(value));
        const int64_t distance = Distance(other, given);
        if (distance >= best) continue;
        best = distance;
        test = std::move(other);
      }
    }
  }
}

std::string TensorText(ElementType type, const Shape& shape) {
  return fmt::format("{}[{}]", Name(type), fmt::join(shape, ", "));
}

void CheckFit(const Case& test, const Outputs& given) {
  const Signature signature = test.Describe();
  if (Distance(test, given) > 0) {
    std::vector<std::string> wanted;
    wanted.reserve(signature.inputs.size());
    for (const TensorSpec& spec : signature.inputs) {
      wanted.push_back(fmt::format("{}: {}", spec.name, TensorText(spec.type, spec.shape)));
    }
    throw InputError(fmt::format("these are not the inputs of {}; '{}' takes {}",
                                 test.Definition().name, CaseLine(test), fmt::join(wanted, ", ")));
  }
  Check(signature.Valid(), "{}", signature.complaint);
  const auto row_major = [](const TensorSpec& spec) { return spec.layout == Layout::kNchw; };
  Check(std::ranges::all_of(signature.inputs, row_major),
        "a kernel in Python gets row-major tensors, so {} takes no layout", test.Definition().name);
}

}  // namespace

std::vector<std::pair<std::string, Value>> ApplyBuiltIn(std::string_view line,
                                                        const Outputs& inputs) {
  Case test = ParseUnchecked(line);
  Check(!inputs.empty(), "{} needs an input", test.Definition().name);
  FitKeys(inputs, test);
  CheckFit(test, inputs);
  const Signature signature = test.Describe();
  // The op's program again, over the given values in place of its inputs.
  const Program program(Define(test.Definition(), test.params, signature));
  Outputs values;
  for (const Node* node : program.Nodes()) {
    if (const TensorSpec* input = signature.FindInput(InputName(*node))) {
      values.push_back(inputs[input - signature.inputs.data()]);
      continue;
    }
    Outputs operands;
    for (const Value& operand : node->operands) {
      operands.push_back(values[program.IndexOf(operand.get())]);
    }
    values.push_back(Load(node->Save(), operands));
  }
  std::vector<std::pair<std::string, Value>> outputs;
  for (const Value& result : program.Results()) {
    outputs.emplace_back(signature.outputs[outputs.size()].name,
                         values[program.IndexOf(result.get())]);
  }
  return outputs;
}

}  // namespace opcert::python
