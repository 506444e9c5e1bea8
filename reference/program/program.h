// A program: the primitives that its outputs depend on, each after its operands. Everything that
// opcert knows of an op is an interpretation of one.
#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "reference/program/node.h"

namespace opcert {

class Program {
 public:
  explicit Program(Outputs outputs);

  const Outputs& Results() const { return outputs_; }
  const std::vector<const Node*>& Nodes() const { return nodes_; }
  size_t IndexOf(const Node* node) const { return indices_.at(node); }

  int64_t Work() const;
  int64_t Reduction() const;
  // Of the largest value.
  int64_t PeakElements() const;
  // Of the primitives behind an output that compute, the one with the longest sums. May be null.
  const Node* HeaviestOf(size_t output) const;
  // The rule that mostly decides an output's tolerance.
  std::string_view RuleOf(size_t output) const;

 private:
  Outputs outputs_;
  std::vector<const Node*> nodes_;
  std::unordered_map<const Node*, size_t> indices_;
};

}  // namespace opcert
