// Grows one random program, a step at a time.
#pragma once

#include <vector>

#include "reference/program/builder.h"
#include "suites/emulation/dice.h"
#include "suites/emulation/programs/random_program.h"

namespace opcert::emulation {

std::vector<double> DrawValues(Dice& dice, Data data, const Shape& shape);

class Composer {
 public:
  using enum ElementType;

  Composer(Dice& dice, RandomProgram& program, std::deque<std::string>& names)
      : dice_(dice), program_(program), names_(names) {}

  void Compose();

 private:
  void Return(const Value& value);

  // In operands.cc.
  Value Earlier();
  int64_t AnyAxis(const Value& x);
  ElementType AnyFloat();
  Shape FirstShape();
  Value Given(ElementType type, const Shape& shape, std::vector<double> values);
  Value Fresh(const Shape& shape, double scale = 1);
  // Scaled so that a sum of `terms` products keeps its size.
  Value Weights(const Shape& shape, int64_t terms);
  Value FreshIndices(const Shape& shape, int64_t length);
  // Something that broadcasts to x, and is often related to it.
  Value Partner(const Value& x);
  // Now and then x itself, so that what has no real result is met too.
  Value Positive(const Value& x);
  // With at least `rank` axes.
  static Value Lifted(const Value& x, int64_t rank);

  // In array_steps.cc.
  Value Rearrange(const Value& x);
  Value Cast(const Value& x);
  Value Map(const Value& x);
  Value Combine(const Value& x);
  Value Reduce(const Value& x);
  Value Scan(const Value& x);
  Value Index(const Value& x);
  Value Select(const Value& x);

  // In layer_steps.cc.
  // Every position of it holds a real element.
  WindowAxis Window(int64_t input);
  WindowAxes Windows(const Value& x, int64_t axes);
  static void Reverse(WindowAxis& axis);
  Value Pooled(const Value& x);
  Value Product(const Value& of);
  Value Convolution(const Value& of);
  Value Exponentiate(const Value& x);
  Value Normalize(const Value& x);
  Value AttendToPages(const Value& query);
  Value Attend(const Value& of);
  Value LogDecays(const Shape& shape);
  Value Recur(const Value& x);
  Value Remember(const Value& of);
  Value Interpolate(const Value& x);
  // Each row is multiplied by the matrices that its own elements choose.
  Value Route(const Value& x);
  Value Draw(const Value& x);

  Dice& dice_;
  RandomProgram& program_;
  std::deque<std::string>& names_;
  std::vector<Value> values_;
};

}  // namespace opcert::emulation
