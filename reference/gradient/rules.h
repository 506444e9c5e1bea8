// The derivative of each primitive. rules.cc has the table, and the longer rules have files of
// their own.
//
// A rule is written in the form that kernels use, since the tolerance follows the form. A long sum
// stays one sum, so that any order of its terms is admitted.
#pragma once

#include "reference/program/node.h"

namespace opcert {

// One primitive of the forward program.
struct Step {
  const Value& operator[](size_t operand) const { return y->operands[operand]; }

  Record record;
  Value y;
  Value dy;
};

// The gradient of each operand. One that is missing or empty is 0, and one in a broadcast shape is
// still to be summed. Throws InputError if the primitive has no rule.
Outputs ApplyRule(const Step& step);

// Sums over the axes along which `shape` is broadcast to x.
Value SumTo(const Value& x, const Shape& shape);

// movement.cc
Outputs ViewGradient(const Step& step);
Outputs RemapGradient(const Step& step);
Outputs ConcatGradient(const Step& step);
Outputs GatherGradient(const Step& step);
// products.cc
Outputs MatMulGradient(const Step& step);
Outputs ConvolutionGradient(const Step& step);
// pooling.cc
Outputs PoolGradient(const Step& step);
// attention.cc
Outputs AttentionGradient(const Step& step);

}  // namespace opcert
