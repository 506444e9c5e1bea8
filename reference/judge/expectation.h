// The oracle's answer for one set of inputs, which must outlive it. It is computed once, however
// many backends are then held to it.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "reference/bounds/declarations.h"
#include "reference/judge/tolerance.h"
#include "reference/program/value.h"

namespace opcert {

class Expectation {
 public:
  // `outputs` are those of a program over `inputs`.
  Expectation(Outputs outputs, const Inputs& inputs);
  ~Expectation();

  const Outputs& Results() const;
  const Inputs& Given() const;

  // Per output, in logical order, before any rounding to the output's type.
  const std::vector<std::span<const double>>& Values() const;
  // One element again, by the same definition in multiprecision.
  double PreciseValue(size_t output, int64_t index) const;
  // Per output, what a backend with these declarations may return.
  std::vector<Tolerance> Allow(const Declarations& declared) const;
  // What a kernel that ignored its first input would return: the bias alone, say.
  double IdleValue(size_t output, int64_t index) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opcert
