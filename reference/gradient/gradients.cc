#include "reference/gradient/gradients.h"

#include "reference/gradient/rules.h"
#include "reference/program/builder.h"
#include "reference/program/program.h"

namespace opcert {
namespace {

class Sweep {
 public:
  Sweep(const Outputs& outputs, const Outputs& inputs)
      : program_(Joined(outputs, inputs)), slots_(program_.Nodes().size()) {
    for (const Value& result : program_.Results()) SlotOf(result).value = result;
    for (const Value& input : inputs) {
      Check(IsFloat(input.type()), "a value of the type {} has no gradient", Name(input.type()));
      SlotOf(input).wanted = true;
    }
    for (size_t i = 0; i < slots_.size(); ++i) {
      const Node& node = *program_.Nodes()[i];
      for (const Value& operand : node.operands) {
        SlotOf(operand).value = operand;
        slots_[i].passes_on |= IsFloat(node.type) && SlotOf(operand).wanted;
      }
      slots_[i].wanted |= slots_[i].passes_on;
    }
  }

  void Add(const Value& to, const Value& gradient) {
    Slot& slot = SlotOf(to);
    if (!gradient || !slot.wanted) return;
    const Value term = Narrow(SumTo(gradient, to.shape()), to.type());
    slot.gradient = slot.gradient ? slot.gradient + term : term;
  }

  // Every consumer of a node comes after it, so its gradient is complete when its turn comes.
  void Run() {
    for (size_t i = slots_.size(); i-- > 0;) {
      const Slot& slot = slots_[i];
      if (!slot.gradient || !slot.passes_on) continue;
      const Outputs& operands = slot.value->operands;
      const Outputs shares = ApplyRule({slot.value->Save(), slot.value, slot.gradient});
      for (size_t k = 0; k < std::min(shares.size(), operands.size()); ++k) {
        Add(operands[k], shares[k]);
      }
    }
  }

  Value GradientOf(const Value& input) {
    const Value& gradient = SlotOf(input).gradient;
    return gradient ? gradient : Narrow(Broadcast(0, input.shape()), input.type());
  }

 private:
  struct Slot {
    Value value;
    Value gradient;
    bool wanted = false;     // It is an input, or passes its gradient on.
    bool passes_on = false;  // Towards an input.
  };

  static Outputs Joined(Outputs first, const Outputs& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }
  Slot& SlotOf(const Value& value) { return slots_[program_.IndexOf(value.get())]; }

  Program program_;
  std::vector<Slot> slots_;
};

}  // namespace

Outputs Gradients(const Outputs& outputs, const Outputs& output_gradients, const Outputs& inputs) {
  Check(outputs.size() == output_gradients.size(), "{} outputs need as many gradients, not {}",
        outputs.size(), output_gradients.size());
  for (const Outputs* values : {&outputs, &output_gradients, &inputs}) {
    Check(std::ranges::all_of(*values, &Value::operator bool),
          "Gradients was given an empty value");
  }
  Sweep sweep(outputs, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    sweep.Add(outputs[i], Broadcast(output_gradients[i], outputs[i].shape()));
  }
  sweep.Run();
  Outputs gradients;
  gradients.reserve(inputs.size());
  for (const Value& input : inputs) gradients.push_back(sweep.GradientOf(input));
  return gradients;
}

}  // namespace opcert
