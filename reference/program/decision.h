// A primitive that picks among its operand's elements, where a tie leaves several right answers.
#pragma once

#include <span>

#include "reference/program/node.h"

namespace opcert {

struct Admission {
  // The kernel's picks, with a right one in place of each that is not.
  Shape picks;
  // In most lines the bounds are so wide that even the worst element might come first.
  bool blind = false;
};

class Decision : public Node {
 public:
  // `picks` has one number for each element of the result, and may hold anything.
  virtual Admission Admit(Frame& frame, std::span<const double> picks) const = 0;
};

}  // namespace opcert
