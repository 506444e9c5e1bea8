#include "reference/judge/expectation.h"

#include <cstdlib>
#include <map>
#include <optional>

#include "reference/bounds/frame.h"
#include "reference/judge/statistics.h"
#include "reference/primitives/quantization/quantize.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

// About a second. An element that needs more is computed alone in f64.
constexpr int64_t kMostPreciseWork = int64_t{1} << 24;
// Below this, the whole of an output costs no more than working out a part of it.
constexpr int64_t kLittleWork = 4096;
constexpr int64_t kFirstIdleElements = 16;
// A part of so few needs most of their inputs, and would hold them a second time.
constexpr int64_t kFewOutputs = 256;

// Zeros in place of a constant might change nothing, and in place of indices would mean nothing.
const Node* FirstData(const Outputs& operands) {
  if (operands[0]->varies) return operands[0].get();
  const auto rank = [](const Value& x) { return x->varies ? (IsFloat(x.type()) ? 2 : 1) : 0; };
  return std::ranges::max_element(operands, {}, rank)->get();
}

// Its first operand. One step of an elementwise formula may hardly matter, so there it is the
// tensor that the formula starts from.
const Node* ActivationsOf(const Node* heaviest) {
  const Node* node = FirstData(heaviest->operands);
  while (heaviest->Rule() == "elementwise" && node->Reduction() == 1) {
    const auto next =
        std::ranges::find_if(node->operands, [](const Value& x) { return x->varies; });
    if (next == node->operands.end() || !IsFloat(next->type())) break;
    node = next->get();
  }
  return node;
}

// The result if the primitive that does most were given zeros in place of its activations.
std::vector<double> Idle(const Value& result, const Inputs& inputs,
                         const Evaluation<double>* plain = nullptr) {
  const Program program({result});
  const Node* heaviest = program.HeaviestOf(0);
  if (!heaviest) return std::vector<double>(ElementCount(result.shape()));
  const Node* activations = ActivationsOf(heaviest);
  // Pages from calloc take no memory until they are written.
  const size_t count = ElementCount(activations->shape);
  const std::unique_ptr<double, decltype(&std::free)> zeros(
      static_cast<double*>(std::calloc(count, sizeof(double))), &std::free);
  if (!zeros) throw std::bad_alloc();
  const Evaluation<double> idle(
      program, inputs,
      [&](size_t node, std::span<const double>& values, std::vector<double>& changed) {
        if (program.Nodes()[node] == activations) values = {zeros.get(), count};
        if (program.Nodes()[node] != heaviest) return;
        // Zeros may have no deviation to divide by.
        for (const double value : values) changed.push_back(std::isnan(value) ? 0 : value);
      },
      plain);
  return {idle.Output(0).begin(), idle.Output(0).end()};
}

}  // namespace

struct Expectation::State {
  State(Outputs outputs, const Inputs& given)
      : inputs(given), program(std::move(outputs)), evaluation(program, given) {
    for (size_t i = 0; i < program.Results().size(); ++i) values.push_back(evaluation.Output(i));
    idle.resize(values.size());
  }

  const Inputs& inputs;
  Program program;
  Evaluation<double> evaluation;
  std::vector<std::span<const double>> values;
  Notes notes;
  std::vector<std::vector<double>> idle;  // The first elements of each output, or all.
  // By output and index. A diagnosis asks for the same element under many declarations.
  std::map<std::pair<size_t, int64_t>, double> precise;
};

Expectation::Expectation(Outputs outputs, const Inputs& inputs)
    : state_(std::make_unique<State>(std::move(outputs), inputs)) {}

Expectation::~Expectation() = default;

const Outputs& Expectation::Results() const { return state_->program.Results(); }
const Inputs& Expectation::Given() const { return state_->inputs; }
const std::vector<std::span<const double>>& Expectation::Values() const { return state_->values; }

double Expectation::PreciseValue(size_t output, int64_t index) const {
  const auto known = state_->precise.find({output, index});
  if (known != state_->precise.end()) return known->second;
  const Value& result = Results()[output];
  const Program element({RegionOf(result, Box::Element(result.shape(), index))});
  const double value =
      element.Work() > kMostPreciseWork
          ? Evaluation<double>(element, Given()).Output(0)[0]
          : static_cast<double>(Evaluation<Precise>(element, Given()).Output(0)[0]);
  return state_->precise[{output, index}] = value;
}

std::vector<Tolerance> Expectation::Allow(const Declarations& declared) const {
  Frame frame(state_->evaluation, Given(), state_->notes, declared);
  std::vector<Tolerance> tolerances;
  for (size_t output = 0; output < Results().size(); ++output) {
    const Value& result = Results()[output];
    const ElementType type = result.type();
    const std::span<const double> values = Values()[output];
    const Errors errors = frame.Unstored(result);
    Tolerance& tolerance = tolerances.emplace_back();
    tolerance.rule = state_->program.RuleOf(output);
    tolerance.declared = declared;
    tolerance.allowed = frame.arithmetic.Store(errors, values, type);
    if (IsFloat(type)) AddStatistics(frame.arithmetic, FormatOf(type), values, errors, tolerance);
    if (const Value zero = ZeroPointOf(result)) tolerance.zero = frame.Values(zero)[0];
  }
  return tolerances;
}

// One of the first elements nearly always tells the idle output from the right one.
double Expectation::IdleValue(size_t output, int64_t index) const {
  std::vector<double>& known = state_->idle[output];
  if (index < std::ssize(known)) return known[index];
  const Value& result = Results()[output];
  Box first = Box::Element(result.shape(), 0);
  if (result.rank() > 0) first.shape.back() = std::min(kFirstIdleElements, result.size(-1));
  const bool part = index < ElementCount(first.shape) && state_->program.Work() > kLittleWork &&
                    ElementCount(result.shape()) > kFewOutputs;
  known =
      part ? Idle(RegionOf(result, first), Given()) : Idle(result, Given(), &state_->evaluation);
  return known[index];
}

}  // namespace opcert
