#include "reference/program/program.h"

#include <algorithm>

namespace opcert {

Program::Program(Outputs outputs) : outputs_(std::move(outputs)) {
  std::vector<std::pair<const Node*, size_t>> path;  // Each with its next operand.
  for (const Value& output : outputs_) {
    Check(static_cast<bool>(output), "an output has no value");
    if (!indices_.contains(output.get())) path.emplace_back(output.get(), 0);
    while (!path.empty()) {
      auto& [node, next] = path.back();
      if (next == node->operands.size()) {
        indices_.emplace(node, nodes_.size());
        nodes_.push_back(node);
        path.pop_back();
      } else if (const Node* operand = node->operands[next++].get(); !indices_.contains(operand)) {
        path.emplace_back(operand, 0);
      }
    }
  }
}

int64_t Program::Work() const {
  int64_t work = 0;
  for (const Node* node : nodes_) work = std::min(work + node->Work(), INT64_MAX / 2);
  return work;
}

int64_t Program::Reduction() const {
  int64_t terms = 1;
  for (const Node* node : nodes_) terms = std::max(terms, node->Reduction());
  return terms;
}

int64_t Program::PeakElements() const {
  int64_t elements = 0;
  for (const Node* node : nodes_) elements = std::max(elements, ElementCount(node->shape));
  return elements;
}

const Node* Program::HeaviestOf(size_t output) const {
  std::vector<bool> behind(nodes_.size());
  behind[IndexOf(outputs_[output].get())] = true;
  const auto weight = [](const Node* node) { return std::pair(node->Reduction(), node->Work()); };
  const Node* heaviest = nullptr;
  for (size_t i = nodes_.size(); i-- > 0;) {
    if (!behind[i]) continue;
    const Node* node = nodes_[i];
    for (const Value& operand : node->operands) behind[IndexOf(operand.get())] = true;
    if (!node->Rule().empty() && (!heaviest || weight(node) > weight(heaviest))) heaviest = node;
  }
  return heaviest;
}

std::string_view Program::RuleOf(size_t output) const {
  // An integer or a narrow float is decided where it is rounded, however it was summed.
  const Node* last = outputs_[output].get();
  const bool fine = IsFloat(last->type) && !IsMiniFloat(last->type);
  const Node* node = fine || last->Rule().empty() ? HeaviestOf(output) : last;
  return node ? node->Rule() : "exact";
}

}  // namespace opcert
