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
  // `x` is the operand. `picks` has one number for each element of the result, and may hold
  // anything.
  virtual Admission Admit(const Declarations& declared, const UncertainTensor& x,
                          std::span<const double> picks) const = 0;
};

}  // namespace opcert
