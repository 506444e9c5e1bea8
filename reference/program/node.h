// One primitive applied to its operands. Nodes never change, so programs share them freely.
//
// A primitive says four things: its value, as plain loops over any scalar type; how errors pass
// through it and what its own arithmetic adds; how to make part of its result alone; and how it is
// stored. Its constructor checks the operands, and throws InputError.
#pragma once

#include <fmt/core.h>

#include <span>
#include <string_view>
#include <vector>

#include "reference/bounds/error.h"
#include "reference/input_error.h"
#include "reference/program/box.h"
#include "reference/program/precise.h"
#include "reference/program/record.h"
#include "reference/program/value.h"

namespace opcert {

class Frame;
class Slicer;

// What a node computes from: its operands' elements, and the tensors given to the program.
template <class T>
struct Arguments {
  std::vector<std::span<const T>> operands;
  const Inputs& inputs;

  std::span<const T> operator[](size_t operand) const { return operands[operand]; }
};

class Node {
 public:
  virtual ~Node() = default;

  virtual Record Save() const = 0;
  // Roughly, multiply-adds.
  virtual int64_t Work() const { return ElementCount(shape); }
  // The time that its value and its bound take, in multiply-adds of a large matrix product.
  virtual int64_t Price() const {
    if (IsIdentity()) return 0;
    return Product({OnlySelects() ? 64 : 128, ElementCount(shape)}) + Product({8, Work()});
  }
  // The most terms that meet in one element.
  virtual int64_t Reduction() const { return 1; }
  // As docs/tolerances.md names it, or empty if the node only passes its operands' errors on.
  virtual std::string_view Rule() const { return {}; }

  // Whether the elements are those of the first operand, in the same order.
  virtual bool IsIdentity() const { return false; }
  // Whether each element is one of its operands', so that rounding it and them comes to the same.
  virtual bool OnlySelects() const { return false; }
  // The elements, if they need no computing.
  virtual std::span<const double> Borrow(const Inputs& /*inputs*/) const { return {}; }
  virtual void Compute(const Arguments<double>& in, std::span<double> out) const = 0;
  virtual void Compute(const Arguments<Precise>& in, std::span<Precise> out) const = 0;

  // The errors of the result, before it is rounded to its type.
  virtual Errors Bound(Frame& frame) const = 0;
  // Elements with the same number may share their own error, as a row shares that of its mean.
  // Negative if they do not.
  virtual int64_t ErrorGroup(int64_t /*index*/) const { return -1; }

  // A value that equals `box` of this one and needs less work, or none.
  virtual Value Region(const Box& /*box*/, Slicer& /*slicer*/) const { return {}; }

  std::vector<Value> operands;
  Shape shape;
  ElementType type = ElementType::kF32;
  bool varies = false;  // It depends on an input, and not on constants alone.
};

// Whether its elements come from arithmetic, and are not only picked from one tensor.
inline bool IsComputed(const Value& value) {
  if (!value->IsIdentity() && !value->OnlySelects()) return true;
  return value->operands.size() == 1 && IsComputed(value->operands[0]);
}

// For a primitive that defines `template <class T> void Define(Arguments<T>, std::span<T>)`.
template <class Derived, class Base = Node>
class Primitive : public Base {
 public:
  using Base::Base;

  void Compute(const Arguments<double>& in, std::span<double> out) const override {
    static_cast<const Derived*>(this)->Define(in, out);
  }
  void Compute(const Arguments<Precise>& in, std::span<Precise> out) const override {
    static_cast<const Derived*>(this)->Define(in, out);
  }
};

// A primitive that changes no element: it says only how a kernel may round them.
class Identity : public Primitive<Identity> {
 public:
  explicit Identity(const Value& x) {
    operands = {x};
    shape = x.shape();
    type = x.type();
  }

  int64_t Work() const override { return 0; }
  bool IsIdentity() const override { return true; }
  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::copy(in[0].begin(), in[0].end(), out.begin());
  }
};

template <class Kind, class... Args>
Value Apply(Args&&... args) {
  auto node = std::make_shared<Kind>(std::forward<Args>(args)...);
  for (const Value& operand : node->operands) node->varies |= operand->varies;
  return Value(std::move(node));
}

template <class... Args>
void Check(bool holds, const char* rule, const Args&... args) {
  if (!holds) throw InputError(fmt::vformat(rule, fmt::make_format_args(args...)));
}

}  // namespace opcert
