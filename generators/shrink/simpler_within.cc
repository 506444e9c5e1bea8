#include <set>

#include "generators/case/case_line.h"
#include "generators/shrink/shrink.h"
#include "generators/solve/knobs.h"
#include "generators/solve/solver.h"

namespace opcert {
namespace {

// Repair chooses which of two tied sizes gives way, and may choose to undo the step.
constexpr uint64_t kRepairs = 3;
constexpr int64_t kLeastPeriod = 32;

int64_t SetKeys(const Params& params) {
  return std::ranges::count_if(params.Keys(),
                               [&](const Key& key) { return !params.IsDefault(key); });
}

// Sizes that are tied move together, and keep their remainder under each power of two.
void AddTiedRemainders(const Case& test, std::vector<Case>& steps) {
  if (!test.values.empty() || test.ExpectsRefusal()) return;
  const Keys keys = OpKeysOf(*test.kind);
  for (const Knob& knob : KnobsOf(test.params, keys)) {
    // Nothing is simpler than a default, however large.
    if (test.params.IsDefault(*knob.key)) continue;
    const int64_t size = knob.In(test.params);
    for (int64_t period = kLeastPeriod; period < size; period *= 2) {
      Case step = test;
      knob.Set((size - 1) % period + 1, step.params);
      const auto runs = [&](const Params& params) {
        step.params = params;
        return Runnable(step);
      };
      const Params alone = step.params;
      if (runs(alone) || ForEachTie(alone, {knob, size}, keys, runs)) steps.push_back(step);
    }
  }
}

int64_t TotalPrice(const Case& test) {
  const std::optional<Params> second = test.SecondRun();
  return Price(test.Describe()) + (second ? Price(test.Definition().describe(*second)) : 0);
}

}  // namespace

std::vector<Case> SimplerShapesWithin(const Constraints& where, const Case& test) {
  std::vector<Case> steps = SimplerShapes(test);
  if (where.Clauses(test.kind).empty()) {
    AddTiedRemainders(test, steps);
    return steps;
  }
  // Repair would spoil the remainder of any other step, so those that keep it go first.
  const int64_t others = std::ssize(steps);
  AddTiedRemainders(test, steps);
  std::rotate(steps.begin(), steps.begin() + others, steps.end());
  const auto rank = [](const Case& of) { return std::pair(TotalPrice(of), SetKeys(of.params)); };
  const auto own_rank = rank(test);
  std::vector<Case> within;
  std::set<std::string> lines;
  for (const Case& step : steps) {
    std::optional<Case> kept;
    if (where.Admit(step)) kept = step;
    for (uint64_t seed = 0; !kept && seed < kRepairs; ++seed) {
      kept = NearestWithin(where, step, seed);
      if (!kept) break;
      if (rank(*kept) >= own_rank) kept.reset();
    }
    if (kept && lines.insert(CaseLine(*kept)).second) within.push_back(std::move(*kept));
  }
  return within;
}

bool Forces(const Constraints& where, const Case& test, const Key& key,
            std::optional<size_t> axis) {
  if (where.Clauses(test.kind).empty()) return false;
  const auto changes = [&](const Case& step) {
    if (!axis || !step.params.Has(key.name)) return step.params[key] != test.params[key];
    const auto* sizes = std::get_if<Shape>(&step.params[key]);
    const Shape& own = test.params.Ints(key.name);
    return sizes && sizes->size() == own.size() && (*sizes)[*axis] < own[*axis];
  };
  return std::ranges::any_of(SimplerShapes(test), changes) &&
         std::ranges::none_of(SimplerShapesWithin(where, test), changes);
}

}  // namespace opcert
