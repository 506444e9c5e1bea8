// For tests: a program over a few literal tensors, and what it gives and allows.
#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "reference/input_error.h"
#include "reference/judge/expectation.h"
#include "reference/program/builder.h"

namespace opcert {

class Workbench {
 public:
  Value Given(std::string_view name, Shape shape, std::vector<double> values,
              ElementType type = ElementType::kF32) {
    for (double& value : values) value = RoundTo(type, value);
    inputs.tensors.push_back({{.name = name, .type = type, .shape = shape}, std::move(values)});
    return Input(std::string(name), type, std::move(shape));
  }

  std::vector<double> Values(const Value& value) const {
    const Expectation expectation({value}, inputs);
    return {expectation.Values()[0].begin(), expectation.Values()[0].end()};
  }
  std::vector<Interval> Allowed(const Value& value) const {
    return Expectation({value}, inputs).Allow(declared)[0].allowed;
  }
  std::vector<std::pair<double, double>> Ends(const Value& value) const {
    std::vector<std::pair<double, double>> ends;
    for (const Interval& allowed : Allowed(value)) ends.emplace_back(allowed.low, allowed.high);
    return ends;
  }

  Inputs inputs;
  Declarations declared;
};

// The message of the InputError that `action` throws, or nothing.
template <class Action>
std::string Refusal(Action action) {
  try {
    action();
  } catch (const InputError& error) {
    return error.what();
  }
  return {};
}

}  // namespace opcert
