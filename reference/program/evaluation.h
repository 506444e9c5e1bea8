// A program's values on given inputs, in double or in multiprecision.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "reference/program/program.h"

namespace opcert {

// The program and the inputs must outlive it.
template <class T>
class Evaluation {
 public:
  // Sees each node's elements before its consumers do. It may point `values` elsewhere, or fill
  // `changed`, and they then get that.
  using Meddler =
      std::function<void(size_t node, std::span<const T>& values, std::vector<T>& changed)>;

  // `plain` has all these nodes, unmeddled. It lends the elements that no change reaches.
  Evaluation(const Program& program, const Inputs& inputs, const Meddler& meddle = {},
             const Evaluation* plain = nullptr)
      : program_(program), values_(program.Nodes().size()), storage_(values_.size()) {
    Arguments<T> arguments{.inputs = inputs};
    for (size_t i = 0; i < values_.size(); ++i) {
      const Node& node = *program.Nodes()[i];
      arguments.operands.clear();
      for (const Value& operand : node.operands) arguments.operands.push_back(Of(operand.get()));
      if constexpr (std::is_same_v<T, double>) values_[i] = node.Borrow(inputs);
      if (node.IsIdentity()) values_[i] = arguments[0];
      const auto unchanged = [&](const Value& operand) {
        return Of(operand.get()).data() == plain->Of(operand.get()).data();
      };
      if (plain && std::ranges::all_of(node.operands, unchanged)) values_[i] = plain->Of(&node);
      if (values_[i].empty()) {
        storage_[i].resize(ElementCount(node.shape));
        node.Compute(arguments, storage_[i]);
        values_[i] = storage_[i];
      }
      if (!meddle) continue;
      std::vector<T> changed;
      meddle(i, values_[i], changed);
      if (!changed.empty()) values_[i] = storage_[i] = std::move(changed);
    }
  }
  Evaluation(const Evaluation&) = delete;
  Evaluation& operator=(const Evaluation&) = delete;

  const Program& Source() const { return program_; }
  std::span<const T> Of(const Node* node) const { return values_[program_.IndexOf(node)]; }
  std::span<const T> Output(size_t output) const { return Of(program_.Results()[output].get()); }

 private:
  const Program& program_;
  std::vector<std::span<const T>> values_;
  std::vector<std::vector<T>> storage_;
};

}  // namespace opcert
