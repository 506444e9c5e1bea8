// Builds the cases of one op that meet some constraints.
//
// The op's generator draws a case as ever. It is repaired until it meets the constraints, trimmed
// towards its budget, and only then given its data. So no generator knows of constraints.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "generators/conditions/constraints.h"
#include "generators/conditions/goal.h"
#include "generators/draw/schedule.h"

namespace opcert {

class Solver {
 public:
  // Null if a short search, which is the same every time, finds no such case.
  static std::shared_ptr<const Solver> For(const Sweep& sweep, const Constraints& where);

  Case Draw(Budget budget, Dice& dice) const;
  bool Admits(const Case& test) const { return where_.Admit(test); }

 private:
  Solver(const Sweep& sweep, const Constraints& where);

  // Gives up after describing about so many cases.
  std::optional<Case> Search(Budget budget, int64_t effort, Dice& dice) const;
  Case Vary(const Case& known, Budget budget, Dice& dice) const;
  // From a case that meets the goal with its data at the defaults, as far as the goal allows.
  std::optional<Case> Finish(const Case& solved, Budget budget, Dice& dice) const;

  const CaseKind& kind_;
  SweepMode mode_;
  Views views_;
  Constraints where_;
  Goal goal_;
  std::vector<Case> known_;  // For a draw that cannot be repaired.
};

// The nearest valid case that meets the constraints, in both of its runs. The same for one `seed`.
std::optional<Case> NearestWithin(const Constraints& where, const Case& test, uint64_t seed = 0);

}  // namespace opcert
