#include "reference/bounds/frame.h"

#include "reference/dense/elements.h"

namespace opcert {
namespace {

void DrawIn(double value, Error& error) {
  const double beyond = std::max(error.high - value, value - error.low) - error.drift;
  if (!(beyond > 0 && beyond * beyond > kDeviations * kDeviations * error.variance)) return;
  const double likely = error.drift + kDeviations * std::sqrt(error.variance);
  error.low = std::max(error.low, value - likely);
  error.high = std::min(error.high, value + likely);
}

}  // namespace

const std::vector<double>& Notes::Get(const Node* node, std::string_view topic,
                                      const std::function<std::vector<double>()>& compute) {
  std::pair<const Node*, std::string> key(node, topic);
  const auto known = notes_.find(key);
  if (known != notes_.end()) return known->second;
  return notes_.emplace(std::move(key), compute()).first->second;
}

Frame::Frame(const Evaluation<double>& evaluation, const Inputs& given, Notes& notes,
             const Declarations& declarations, Mode mode)
    : inputs(given),
      declared(declarations),
      arithmetic(declarations),
      evaluation_(evaluation),
      notes_(notes),
      mode_(mode),
      slots_(evaluation.Source().Nodes().size()) {
  FindStores();
}

// Rounding twice to one type is rounding once, so what is only stored is rounded only there.
void Frame::FindStores() {
  const Program& program = evaluation_.Source();
  for (const Value& output : program.Results()) {
    SlotOf(output.get()).output = true;
    SlotOf(output.get()).stored_as = output.type();
    ++SlotOf(output.get()).uses;
  }
  for (size_t i = slots_.size(); i-- > 0;) {
    const Node& node = *program.Nodes()[i];
    // A rounding to another type comes between the two, and makes them differ.
    const bool keeps = slots_[i].stored_as == node.type || node.type == ElementType::kF32;
    const bool passes_on = node.OnlySelects() || (node.IsIdentity() && keeps);
    const std::optional<ElementType> store = passes_on ? slots_[i].stored_as : std::nullopt;
    for (const Value& operand : node.operands) {
      Slot& slot = SlotOf(operand.get());
      slot.stored_as = slot.uses++ == 0 || slot.stored_as == store ? store : std::nullopt;
    }
  }
}

Errors Frame::Computed(const Node* node) {
  Slot& slot = SlotOf(node);
  if (slot.computed) return *slot.computed;
  Errors errors = node->Bound(*this);
  for (const Value& operand : node->operands) {
    Slot& used = SlotOf(operand.get());
    if (--used.uses == 0) used.received.reset();
  }
  if (mode_ != Mode::kWorstCase && !errors.AllExact() && !node->Rule().empty() &&
      IsFloat(node->type)) {
    const std::span<const double> values = Values(node);
    for (size_t i = 0; i < values.size(); ++i) DrawIn(values[i], errors[i]);
  }
  if (slot.output) slot.computed = errors;
  return errors;
}

Errors Frame::Rounded(const Node* node, Errors errors, std::optional<ElementType> store) {
  if (node->OnlySelects() || !IsFloat(node->type)) return errors;
  const auto last = [&](FloatFormat format) { return store && RowOf(*store).format == format; };
  const FloatFormat own = FormatOf(node->type);
  const FloatFormat between = declared.intermediates;
  const bool to_between = between != kF64 && !node->IsIdentity() && !last(between);
  // What is only passed on need never have been in the accumulator.
  const bool coarser = node->Rule().empty() || !own.Holds(declared.accumulator);
  const bool to_own = coarser && !last(own) && !(to_between && own == between);
  if (!to_between && !to_own) return errors;
  const std::span<const double> values = Values(node);
  Errors rounded = errors.AllExact() || errors.IsShared() ? Errors(values.size()) : errors;
  for (size_t i = 0; i < values.size(); ++i) {
    Error error = errors.At(i, values[i]);
    // This order covers the other too, and the first rounding may move a value onto a tie.
    if (to_between) error = arithmetic.MayRoundScaled(error, values[i], between);
    if (to_own) error = arithmetic.MayRound(error, values[i], own);
    rounded[i] = error;
  }
  return rounded;
}

Errors Frame::Received(const Value& operand) {
  if (mode_ == Mode::kOwn) return {};
  Slot& slot = SlotOf(operand.get());
  if (!slot.received) {
    slot.received = Rounded(operand.get(), Computed(operand.get()), slot.stored_as);
  }
  return *slot.received;
}

Errors Frame::Unstored(const Value& output) {
  // Only the declared intermediates can still apply, and only if they are not the store itself.
  return Rounded(output.get(), Computed(output.get()), output.type());
}

Errors Frame::Own(const Node* node) {
  const std::optional<ElementType> store = SlotOf(node).stored_as;
  const bool narrows = IsFloat(node->type) && !FormatOf(node->type).Holds(declared.accumulator);
  const Errors own = node->Bound(*this);
  if (!narrows || store || node->OnlySelects() ||
      std::ranges::none_of(node->operands, IsComputed)) {
    return Rounded(node, own, store);
  }
  // Its operands' errors may move it anywhere between two values of its type.
  const std::span<const double> values = Values(node);
  Errors moved(values.size());
  for (size_t i = 0; i < values.size(); ++i) {
    const double half_ulp = std::isfinite(values[i]) ? FormatOf(node->type).Ulp(values[i]) / 2 : 0;
    moved[i] = own.At(i, values[i]).Widened({.radius = values[i] == 0 ? 0 : half_ulp});
  }
  return Rounded(node, moved, store);
}

double Frame::GranuleOf(const Value& value) {
  return Note(value.get(), "granule", [&] { return std::vector{FinestGranule(Values(value))}; })[0];
}

double Frame::LargestOf(const Node* node) {
  return Note(node, "largest", [&] { return std::vector{LargestMagnitude(Values(node))}; })[0];
}

bool Frame::MayBeRewritten(const Node* node) {
  if (!declared.rewrites || !node->varies) return false;
  const auto derived = [](const Value& operand) { return operand->varies && IsComputed(operand); };
  return !SlotOf(node).stored_as || std::ranges::any_of(node->operands, derived);
}

bool Frame::IsStoredAs(const Node* node, FloatFormat format) {
  const std::optional<ElementType> store = SlotOf(node).stored_as;
  return store && RowOf(*store).format == format;
}

}  // namespace opcert
