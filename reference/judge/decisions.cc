#include "reference/judge/decisions.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "reference/judge/confirmation.h"
#include "reference/primitives/elementwise/cast.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/movement/indices.h"
#include "reference/primitives/quantization/scaling.h"
#include "reference/primitives/source.h"
#include "reference/program/decision.h"

namespace opcert {
namespace {

const Decision* DecisionBehind(const Value& output) {
  const bool reshaped = output->IsIdentity() && !IsFloat(output.type());
  return reshaped ? DecisionBehind(output->operands[0])
                  : dynamic_cast<const Decision*>(output.get());
}

Errors WithCorrelationsKept(const Value& operand, const UncertainTensor& x, const Inputs& inputs,
                            const Declarations& declared) {
  const Expectation alone({operand}, inputs);
  const std::vector<Interval> allowed =
      WithCorrelations(alone, 0, alone.Allow(declared)[0]).allowed;
  return EachError(allowed.size(), [&](size_t i) {
    Error error = x.errors[i];
    if (!std::isfinite(x.values[i])) return error;
    error.low = std::min(error.low, allowed[i].low);
    error.high = std::max(error.high, allowed[i].high);
    return error;
  });
}

Admission Admit(const Value& decision, const Inputs& inputs, const Declarations& declared,
                std::span<const double> picks) {
  const Program program({decision});
  const Evaluation<double> evaluation(program, inputs);
  Notes notes;
  Frame frame(evaluation, inputs, notes, declared);
  std::vector<UncertainTensor> in;
  in.reserve(decision->operands.size());
  for (const Value& operand : decision->operands) in.emplace_back(frame, operand);
  Admission admission = DecisionBehind(decision)->Admit(declared, in, picks);
  if (std::ranges::equal(admission.picks, picks)) return admission;

  // A refusal is confirmed like any other alarm.
  for (size_t i = 0; i < in.size(); ++i) {
    if (in[i].errors.AllExact()) continue;
    in[i].errors = WithCorrelationsKept(decision->operands[i], in[i], inputs, declared);
  }
  return DecisionBehind(decision)->Admit(declared, in, picks);
}

}  // namespace

bool ReturnsDecisions(const Outputs& outputs) {
  return std::ranges::any_of(outputs, DecisionBehind);
}

bool ReturnsChoices(const Outputs& outputs) {
  return ReturnsDecisions(outputs) || std::ranges::any_of(outputs, [](const Value& output) {
           return IsAsReturned(*output.get());
         });
}

// Operands come first, so a decision that rests on an earlier one is judged given that one.
Followed FollowDecisions(const Expectation& expectation, const Declarations& declared,
                         std::span<const std::vector<double>> actual) {
  const Outputs& outputs = expectation.Results();
  Followed followed;
  std::map<const Node*, Value> changed;
  const auto current = [&](Outputs values) {
    for (Value& value : values) {
      if (const auto found = changed.find(value.get()); found != changed.end())
        value = found->second;
    }
    return values;
  };
  // What is AsReturned is still judged itself, by the value behind it.
  Outputs judged = outputs;
  const Program program(outputs);
  for (const Node* node : program.Nodes()) {
    const size_t returned = std::ranges::find(outputs, node, &Value::get) - outputs.begin();
    if (returned < outputs.size() && IsAsReturned(*node)) {
      std::ranges::replace_if(
          judged, [&](const Value& value) { return value.get() == node; }, node->operands[0]);
      // A bare constant would take the type of what it meets.
      const Value own = Constant(node->shape, actual[returned]);
      changed[node] =
          AsReturned(IsFloat(node->type) ? Narrow(own, node->type) : Whole(own, node->type));
      continue;
    }
    const size_t output = std::ranges::find(outputs, node, DecisionBehind) - outputs.begin();
    const auto is_changed = [&](const Value& operand) { return changed.contains(operand.get()); };
    if (output == outputs.size() && std::ranges::none_of(node->operands, is_changed)) continue;
    Value value = Load(node->Save(), current(node->operands));
    if (output < outputs.size()) {
      const Admission admission = Admit(value, expectation.Given(), declared, actual[output]);
      if (admission.blind) followed.doubt = "the opposite choice would pass too";
      value = Indices(node->shape, admission.picks);
    }
    changed[node] = value;
  }
  followed.outputs = current(judged);
  return followed;
}

}  // namespace opcert
