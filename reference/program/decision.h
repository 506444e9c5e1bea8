// A primitive that picks among its operand's elements, where a tie leaves several right answers.
#pragma once

#include <span>

#include "reference/program/node.h"

namespace opcert {

struct Declarations;
class UncertainTensor;

struct Admission {
  // The kernel's picks, with a right one in place of each that is not.
  Shape picks;
  // In most lines the bounds are so wide that even the worst element might come first.
  bool blind = false;
};

class Decision : public Node {
 public:
  // `in` has the operands. `picks` has one number for each element of the result, and may hold
  // anything.
  virtual Admission Admit(const Declarations& declared, std::span<const UncertainTensor> in,
                          std::span<const double> picks) const = 0;
};

// One that decides each row from that row of each operand. Rows run along the last axis.
class RowDecision : public Decision {
 public:
  // `length` is that of the result's rows.
  RowDecision(Outputs of, int64_t length);

  int64_t Work() const override;
  std::string_view Rule() const override { return "select"; }
  Value Region(const Box& box, Slicer& slicer) const override;
};

}  // namespace opcert
