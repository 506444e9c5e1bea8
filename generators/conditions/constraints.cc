#include "generators/conditions/constraints.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

#include "generators/conditions/condition.h"
#include "generators/conditions/goal.h"
#include "reference/input_error.h"

namespace opcert {
namespace {

using SharedFormula = std::shared_ptr<const Formula>;

constexpr size_t kMostNamedOps = 3;

void SplitAtAnd(const SharedFormula& formula, std::vector<SharedFormula>& clauses) {
  if (formula->kind != Formula::Kind::kAnd) return clauses.push_back(formula);
  for (const SharedFormula& part : formula->parts) SplitAtAnd(part, clauses);
}

void AddNames(const Formula& formula, std::set<std::string>& names) {
  names.insert(formula.names.begin(), formula.names.end());
  for (const SharedFormula& part : formula.parts) AddNames(*part, names);
}

std::string WhyIdle(std::string_view clause, const std::set<std::string>& names,
                    const std::vector<const CaseKind*>& kinds) {
  std::vector<std::string_view> ops;
  ops.reserve(kinds.size());
  for (const CaseKind* kind : kinds) ops.push_back(kind->op->name);
  const std::string idle = fmt::format(
      "\"{}\" says nothing of {}", clause,
      ops.size() > kMostNamedOps ? "any op here" : fmt::to_string(fmt::join(ops, " or ")));
  const Scope scope = ScopeOf(FieldKeys(kinds));
  for (const std::string& name : names) {
    if (std::ranges::count(scope.names, name, &Key::name) == 0) {
      return idle + ": " + scope.why_unknown(name);
    }
  }
  return fmt::format("{}, since none has all of {}; join what different ops must meet by 'and'",
                     idle, fmt::join(names, ", "));
}

}  // namespace

struct Constraints::Clause {
  const Goal* For(const CaseKind& kind) const {
    const auto found = goals.find(&kind);
    return found == goals.end() ? nullptr : &found->second;
  }

  SharedFormula formula;
  std::string text;                       // Fit to be joined by `and`, among clauses for other ops.
  std::map<const CaseKind*, Goal> goals;  // Of the ops that it asks something of.
};

void Constraints::Add(std::string_view condition, const CaseKind* only) {
  std::vector<const CaseKind*> kinds;
  for (const CaseKind& kind : AllCaseKinds()) {
    if (!only || only == &kind) kinds.push_back(&kind);
  }
  const std::string scope = only ? fmt::format("op != {} or ", only->op->name) : "";
  std::vector<Schema> fields;
  Schema all;
  for (const CaseKind* kind : kinds) all = std::move(all) + fields.emplace_back(FieldKeys({kind}));
  std::vector<SharedFormula> formulas;
  SplitAtAnd(ParseFormula(condition, ScopeOf(all)), formulas);
  Constraints added;
  for (const SharedFormula& formula : formulas) {
    const bool loose = formula->kind == Formula::Kind::kOr || !scope.empty();
    Clause clause{formula, loose ? fmt::format("({}{})", scope, formula->text) : formula->text};
    for (size_t i = 0; i < kinds.size(); ++i) {
      Goal goal = Goal::Of(formula, *kinds[i], fields[i]);
      if (!goal.AsksNothing()) clause.goals[kinds[i]] = std::move(goal);
    }
    added.clauses_.push_back(std::make_shared<const Clause>(std::move(clause)));
  }
  added.CheckBearOn(kinds);
  *this += added;
}

Constraints& Constraints::operator+=(const Constraints& more) {
  for (const std::shared_ptr<const Clause>& clause : more.clauses_) {
    // A clause that stood twice would draw other cases than its text does.
    if (std::ranges::count(clauses_, clause->text, &Clause::text) == 0) clauses_.push_back(clause);
  }
  return *this;
}

std::vector<std::string> Constraints::Clauses(const CaseKind* kind) const {
  std::vector<std::string> texts;
  for (const std::shared_ptr<const Clause>& clause : clauses_) {
    if (!kind || clause->For(*kind)) texts.push_back(clause->text);
  }
  return texts;
}

std::string Constraints::Text(const CaseKind* kind) const {
  return fmt::to_string(fmt::join(Clauses(kind), " and "));
}

void Constraints::CheckBearOn(const std::vector<const CaseKind*>& kinds) const {
  for (const std::shared_ptr<const Clause>& clause : clauses_) {
    const auto bound = [&](const CaseKind* kind) { return clause->For(*kind) != nullptr; };
    std::set<std::string> names;
    AddNames(*clause->formula, names);
    // One that chooses by op, or names nothing, is meant to hold of some ops outright.
    if (names.empty() || names.contains(std::string(kOpField))) continue;
    if (std::ranges::none_of(kinds, bound))
      throw InputError(WhyIdle(clause->formula->text, names, kinds));
  }
}

bool Constraints::LeavesOut(const CaseKind& kind) const { return GoalFor(kind).IsImpossible(); }

Goal Constraints::GoalFor(const CaseKind& kind) const {
  Goal all;
  for (const std::shared_ptr<const Clause>& clause : clauses_) {
    const Goal* goal = clause->For(kind);
    if (goal && goal->IsImpossible()) return *goal;
    if (goal) all.parts.push_back(*goal);
  }
  return all;
}

std::string_view Constraints::Broken(const Case& test) const {
  const auto bears = [&](const auto& clause) { return clause->For(*test.kind) != nullptr; };
  if (std::ranges::none_of(clauses_, bears)) return {};
  const auto broken_in = [&](const Params& run) -> std::string_view {
    const CaseFields fields(*test.kind, run);
    for (const std::shared_ptr<const Clause>& clause : clauses_) {
      const Goal* goal = clause->For(*test.kind);
      if (goal && !goal->Met(fields)) return clause->formula->text;
    }
    return {};
  };
  const std::string_view broken = broken_in(test.params);
  const std::optional<Params> second = test.ExpectsRefusal() ? std::nullopt : test.SecondRun();
  return broken.empty() && second ? broken_in(*second) : broken;
}

}  // namespace opcert
