// Where a kernel returns the indices or the scales that it chose, it is held to its own choice.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "reference/judge/expectation.h"

namespace opcert {

struct Followed {
  // The program with the kernel's picks fixed in it, so that every output follows from them. In
  // place of a pick that is not admissible it has a right one, and so that index then mismatches.
  Outputs outputs;
  std::string doubt;  // Why admitting them shows little; empty if it does not.
};

// Whether any output is the indices of a selection, at most reshaped.
bool ReturnsDecisions(const Outputs& outputs);
// The same, or whether any is `AsReturned`. Those alone need not be followed: every bound then
// covers all of their right values.
bool ReturnsChoices(const Outputs& outputs);
// `actual` holds each of the kernel's outputs, in logical order.
Followed FollowDecisions(const Expectation& expectation, const Declarations& declared,
                         std::span<const std::vector<double>> actual);

}  // namespace opcert
