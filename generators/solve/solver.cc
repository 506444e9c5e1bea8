#include "generators/solve/solver.h"

#include <rapidcheck/Random.h>

#include <algorithm>
#include <utility>

#include "generators/draw/vocabulary.h"
#include "generators/solve/trim.h"

namespace opcert {
namespace {

constexpr uint64_t kStream = 0x736F6C7665;  // Keeps these draws apart from a sweep's.
constexpr int64_t kEffortOfFirst = 12'000;
constexpr int64_t kEffortOfDraw = 1'500;
constexpr size_t kKnownCases = 4;
constexpr Budget kSmall = {8'000};
constexpr int kStarts = 24;
constexpr int kFinishes = 24;

bool Has(const Keys& keys, const std::string& name) {
  return std::ranges::any_of(keys, [&](const Key* key) { return key->name == name; });
}

Keys AllKeysOf(const CaseKind& kind) {
  Keys keys;
  for (const Key& key : kind.keys) keys.push_back(&key);
  return keys;
}

// Other keys come with a word, as a block size does with a quantized type, and only the generator
// knows which. So a draw that has the wanted words and axes is a better start than any repair.
bool IsFairStart(const Goal& goal, const Point& start, const Keys& op_keys) {
  const auto fair = [&](const Goal& part) { return IsFairStart(part, start, op_keys); };
  if (!goal.test) {
    return goal.any ? std::ranges::any_of(goal.parts, fair) : std::ranges::all_of(goal.parts, fair);
  }
  if (goal.Met(start.fields)) return true;
  const bool absent = goal.test->left(start.fields).numbers.empty();
  return !std::ranges::all_of(goal.test->names, [&](const std::string& name) {
    const Key* key = start.params.FindKey(name);
    return key ? Has(op_keys, name) && (absent || IsFlag(*key)) : absent;
  });
}

// The first run meets the goal already. Where the second cannot, it keeps the first one's shapes.
void RepairSecondRun(const Goal& goal, Repairer& repairer, Case& test) {
  const std::optional<Params> second = test.SecondRun();
  if (!second) return;
  Point start = repairer.Look(*second);
  if (start.flaw.empty() && goal.Met(start.fields)) return;
  Keys resizable = OpKeysOf(*test.kind);
  std::erase_if(resizable, [](const Key* key) { return !key->resizable; });
  const int64_t price = start.price;
  const std::optional<Point> repaired =
      repairer.Repair(std::move(start), resizable, Taste::kVaried);
  Case plain = test;
  for (const Key* key : resizable) {
    const std::string then = std::string(kThen) + key->name;
    plain.params.Reset(then);
    const bool differs = repaired && repaired->params[*key] != test.params[*key];
    test.params.Set(then, differs ? repaired->params[*key] : Setting());
  }
  if (repaired && repaired->price <= 8 * price && test != plain && Runnable(test)) return;
  test = std::move(plain);
  test.params.SetInt("rerun", 1);
}

}  // namespace

Solver::Solver(const Sweep& sweep, const Constraints& where)
    : kind_(*sweep.kind),
      mode_(sweep.mode),
      views_(sweep.views),
      where_(where),
      goal_(where.GoalFor(kind_)) {}

std::shared_ptr<const Solver> Solver::For(const Sweep& sweep, const Constraints& where) {
  Solver solver(sweep, where);
  if (solver.goal_.IsImpossible()) return nullptr;
  rc::Random random(rc::Random::Key{0, kStream, 0, 0});
  Dice dice(random, sweep.vocabulary);
  while (solver.known_.size() < kKnownCases) {
    const int64_t effort = solver.known_.empty() ? kEffortOfFirst : kEffortOfDraw;
    std::optional<Case> found = solver.Search(kSmall, effort, dice);
    if (!found) break;
    solver.known_.push_back(std::move(*found));
  }
  return solver.known_.empty() ? nullptr : std::make_shared<const Solver>(std::move(solver));
}

Case Solver::Draw(Budget budget, Dice& dice) const {
  std::optional<Case> found = Search(budget, kEffortOfDraw, dice);
  if (found) return std::move(*found);
  return Vary(known_[dice.Between(0, std::ssize(known_) - 1)], budget, dice);
}

std::optional<Case> Solver::Search(Budget budget, int64_t effort, Dice& dice) const {
  Repairer repairer(kind_, goal_, dice);
  const Keys op_keys = OpKeysOf(kind_);
  const Keys keys = AllKeysOf(kind_);
  while (repairer.Effort() < effort) {
    Point drawn = repairer.Look(DrawOpKeys(kind_, mode_, budget, dice).params);
    for (int start = 1; start < kStarts && !IsFairStart(goal_, drawn, op_keys); ++start) {
      drawn = repairer.Look(DrawOpKeys(kind_, mode_, budget, dice).params);
    }
    std::optional<Point> repaired = repairer.Repair(drawn, keys, Taste::kVaried);
    if (!repaired) continue;
    Case solved(kind_);
    solved.params =
        Trim(std::move(*repaired), drawn, budget.long_size > 0, op_keys, goal_, repairer, dice)
            .params;
    if (std::optional<Case> finished = Finish(solved, budget, dice)) return finished;
    effort -= kFinishes;
  }
  return std::nullopt;
}

// Takes from a new draw each key that leaves the known case within the constraints.
Case Solver::Vary(const Case& known, Budget budget, Dice& dice) const {
  if (known.ExpectsRefusal()) return known;
  Repairer repairer(kind_, goal_, dice);
  const Keys op_keys = OpKeysOf(kind_);
  Point point = repairer.Look(known.params);
  const int64_t price = 4 * point.price + budget.work;
  const auto take = [&](std::optional<Point> next) {
    if (next && next->flaw.empty() && next->price <= price && goal_.Met(next->fields)) {
      point = std::move(*next);
    }
  };
  const Case donor = DrawOpKeys(kind_, mode_, budget, dice);
  for (const Key* key : op_keys) {
    Params grafted = point.params;
    grafted.Set(key->name, donor.params[*key]);
    take(repairer.Look(std::move(grafted)));
  }
  for (const Knob& knob : KnobsOf(point.params, op_keys)) {
    Params turned = point.params;
    if (knob.IsExtent()) knob.Set(dice.EdgeSize(2 * knob.In(turned) + 2), turned);
    take(repairer.Look(std::move(turned)));
  }
  Case varied(kind_);
  varied.params = std::move(point.params);
  return Finish(varied, budget, dice).value_or(known);
}

std::optional<Case> Solver::Finish(const Case& solved, Budget budget, Dice& dice) const {
  Case bare(kind_);
  Keys others = AllKeysOf(kind_);
  for (const Key* key : OpKeysOf(kind_)) {
    bare.params.Set(key->name, solved.params[*key]);
    std::erase(others, key);
  }
  if (!bare.Describe().WithinLimits()) return std::nullopt;
  Repairer repairer(kind_, goal_, dice);
  for (int attempt = 0; attempt < kFinishes; ++attempt) {
    Case test = FinishCase(bare, mode_, budget, dice);
    if (!test.ExpectsRefusal() && !where_.Admit(test)) {
      const bool special = test.params.Has("special");
      std::optional<Point> point =
          repairer.Repair(repairer.Look(test.params), others, Taste::kVaried);
      if (!point || (special && !point->params.Has("special"))) continue;
      test.params = std::move(point->params);
      RepairSecondRun(goal_, repairer, test);
    }
    if (!Runnable(test) || !where_.Admit(test)) continue;
    std::optional<Case> viewed = DrawViews(test, views_, dice);
    if (!viewed || where_.Admit(*viewed)) return viewed;
  }
  return std::nullopt;
}

std::optional<Case> NearestWithin(const Constraints& where, const Case& test, uint64_t seed) {
  if (where.Admit(test)) return test;
  if (test.ExpectsRefusal() || where.LeavesOut(*test.kind)) return std::nullopt;
  rc::Random random(rc::Random::Key{seed, kStream, 1, 0});
  Dice dice(random);
  const Goal goal = where.GoalFor(*test.kind);
  Repairer repairer(*test.kind, goal, dice);
  std::optional<Point> point =
      repairer.Repair(repairer.Look(test.params), AllKeysOf(*test.kind), Taste::kNearest);
  if (!point) return std::nullopt;
  Case nearest = test;
  nearest.params = std::move(point->params);
  RepairSecondRun(goal, repairer, nearest);
  return Runnable(nearest) && where.Admit(nearest) ? std::optional(nearest) : std::nullopt;
}

}  // namespace opcert
