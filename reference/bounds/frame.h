// Carries errors through an evaluated program, under one set of declarations.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/bounds/arithmetic.h"
#include "reference/program/evaluation.h"

namespace opcert {

// What rules work out from the values alone. It is kept, since it holds for any declarations.
class Notes {
 public:
  const std::vector<double>& Get(const Node* node, std::string_view topic,
                                 const std::function<std::vector<double>()>& compute);

 private:
  std::map<std::pair<const Node*, std::string>, std::vector<double>> notes_;
};

class Frame {
 public:
  enum class Mode : uint8_t {
    kLikely,     // Each end is drawn in to the drift plus kDeviations.
    kThorough,   // The same, but no rule takes a sample of the data for all of it.
    kWorstCase,  // The ends assume nothing about the errors.
    kOwn,        // Each node's own error, as if its operands were exact.
  };

  Frame(const Evaluation<double>& evaluation, const Inputs& given, Notes& notes,
        const Declarations& declarations, Mode mode = Mode::kLikely);

  std::span<const double> Values(const Node* node) const { return evaluation_.Of(node); }
  std::span<const double> Values(const Value& value) const { return Values(value.get()); }
  // As a consumer receives it: perhaps rounded to its type, or to the declared intermediates.
  Errors Received(const Value& operand);
  // Before that rounding, of an output.
  Errors Unstored(const Value& output);
  // With that rounding, unless it is the last store.
  Errors Own(const Node* node);

  bool Thorough() const { return mode_ == Mode::kThorough || mode_ == Mode::kOwn; }
  // How far this mode lets an error go.
  double Reach(const Spread& spread) const {
    return mode_ == Mode::kWorstCase ? spread.radius : spread.Likely();
  }

  const std::vector<double>& Note(const Node* node, std::string_view topic,
                                  const std::function<std::vector<double>()>& compute) {
    return notes_.Get(node, topic, compute);
  }
  double GranuleOf(const Value& value);
  double LargestOf(const Node* node);
  double LargestOf(const Value& value) { return LargestOf(value.get()); }
  // Whether the node's elements go to a last store in this format, and nowhere else.
  bool IsStoredAs(const Node* node, FloatFormat format);

  // Whether they go to a last store in their own type, so that nothing is computed from them.
  bool IsStored(const Node* node) { return SlotOf(node).stored_as == node->type; }
  // Whether a kernel may never form its value. A lone step from inputs to a store has no other
  // form.
  bool MayBeRewritten(const Node* node);

  const Inputs& inputs;
  const Declarations& declared;
  const Arithmetic arithmetic;

 private:
  struct Slot {
    std::optional<Errors> computed;
    std::optional<Errors> received;
    int64_t uses = 0;  // By consumers that are still to be bounded.
    bool output = false;
    // The type of the last store, if the elements go nowhere else.
    std::optional<ElementType> stored_as;
  };

  void FindStores();
  Errors Computed(const Node* node);
  Errors Rounded(const Node* node, Errors errors, std::optional<ElementType> store);
  Slot& SlotOf(const Node* node) { return slots_[evaluation_.Source().IndexOf(node)]; }

  const Evaluation<double>& evaluation_;
  Notes& notes_;
  Mode mode_;
  std::vector<Slot> slots_;
};

// rule(index) for each element of a tensor of this size.
template <class Rule>
Errors EachError(size_t count, Rule rule) {
  Errors errors(count);
  for (size_t i = 0; i < count; ++i) errors[i] = rule(i);
  return errors;
}

}  // namespace opcert
