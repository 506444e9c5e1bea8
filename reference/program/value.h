// A tensor in a program. Nothing is computed when values are combined: each new one records the
// primitive that makes it, so a function over values is its own definition.
#pragma once

#include <memory>
#include <vector>

#include "reference/tensor/tensor.h"

namespace opcert {

class Node;

class Value {
 public:
  // No value, for an operand that may be absent.
  Value() = default;
  explicit Value(std::shared_ptr<const Node> node) : node_(std::move(node)) {}
  // A scalar, which takes the type of whatever it is combined with.
  Value(double constant);  // NOLINT(google-explicit-constructor): so that `x + 1` reads as it is.

  const Shape& shape() const;
  ElementType type() const;
  int64_t rank() const { return std::ssize(shape()); }
  // A negative axis counts from the back. Throws InputError if there is no such axis.
  size_t Axis(int64_t axis) const;
  int64_t size(int64_t axis) const { return shape()[Axis(axis)]; }

  explicit operator bool() const { return node_ != nullptr; }
  const Node* get() const { return node_.get(); }
  const Node* operator->() const { return node_.get(); }

 private:
  std::shared_ptr<const Node> node_;
};

using Outputs = std::vector<Value>;

}  // namespace opcert
