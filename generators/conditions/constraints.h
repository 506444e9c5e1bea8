// Constraints: conditions that every run of every case must meet. docs/constraints.md is the
// manual.
#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

struct Case;
struct CaseKind;
struct Goal;

// Cheap to copy.
class Constraints {
 public:
  // For one op, or for all that are registered. Throws InputError for a bad condition, and for
  // one with a part that says nothing of any of them.
  void Add(std::string_view condition, const CaseKind* only = nullptr);
  Constraints& operator+=(const Constraints& more);

  bool Empty() const { return clauses_.empty(); }
  // The clauses are the parts that `and` joins. With a kind, only those that say something of it.
  std::vector<std::string> Clauses(const CaseKind* kind = nullptr) const;
  // The same, as one condition.
  std::string Text(const CaseKind* kind = nullptr) const;
  // Throws InputError for a clause that says nothing of any of these ops.
  void CheckBearOn(const std::vector<const CaseKind*>& kinds) const;
  // Whether they exclude the op by its name.
  bool LeavesOut(const CaseKind& kind) const;

  Goal GoalFor(const CaseKind& kind) const;
  // A clause that the case breaks, or nothing.
  std::string_view Broken(const Case& test) const;
  bool Admit(const Case& test) const { return Empty() || Broken(test).empty(); }

 private:
  struct Clause;

  std::vector<std::shared_ptr<const Clause>> clauses_;
};

}  // namespace opcert
