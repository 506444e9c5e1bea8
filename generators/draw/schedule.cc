#include "generators/draw/schedule.h"

#include <rapidcheck.h>

#include "generators/data/random.h"
#include "generators/draw/reach.h"
#include "generators/draw/vast.h"
#include "generators/draw/vocabulary.h"
#include "generators/solve/solver.h"

namespace opcert {
namespace {

constexpr int kCandidates = 3;
constexpr int64_t kLongPeriod = 25;
constexpr int kRapidcheckSize = 100;

// How often a block has met each pair of features. A collision only makes a pair look commoner.
// Favouring rare pairs reaches as many triples as counting new triples does, in far fewer steps.
class Pairs {
 public:
  using Slots = std::vector<uint16_t>;

  static Slots SlotsOf(const Features& features) {
    Slots slots;
    slots.reserve(features.size());
    for (const Feature& feature : features) {
      slots.push_back(Mix(Mix(Hash(feature.dimension)) + Hash(feature.level)) % kSlots);
    }
    return slots;
  }

  // A pair is worth half as much after each time that it is met.
  int64_t Novelty(const Slots& slots) const {
    int64_t novelty = 0;
    ForEach(slots, [&](size_t pair) { novelty += 1 << (kMostMeetings - met_[pair]); });
    return novelty;
  }

  void Add(const Slots& slots) {
    ForEach(slots, [&](size_t pair) { met_[pair] += met_[pair] < kMostMeetings ? 1 : 0; });
  }

 private:
  static constexpr size_t kSlots = 1 << 16;
  static constexpr int kMostMeetings = 20;

  template <class Visit>
  static void ForEach(const Slots& slots, Visit visit) {
    for (size_t a = 0; a < slots.size(); ++a) {
      for (size_t b = 0; b < a; ++b) visit(slots[a] ^ slots[b]);
    }
  }

  std::vector<uint8_t> met_ = std::vector<uint8_t>(kSlots);
};

// Most gaps in coverage involve a long axis, which chance alone draws too seldom to cross with the
// other features. So cheap cases with one come at a fixed rate.
Budget BudgetAt(int64_t index, SweepMode mode, Dice& dice) {
  if (const std::optional<Budget> reach = ReachAt(index, mode, dice)) return *reach;
  const Budget drawn = DrawBudget(dice, mode);
  const bool due = mode == SweepMode::kPlain && index % kLongPeriod == kLongPeriod - 1;
  if (!due || drawn.long_size > 0) return drawn;
  const auto edge = dice.Pick<int64_t>({128, 512, 512, 512});
  return {16'000, edge + dice.Between(1, 40)};
}

Case DrawOne(const Sweep& sweep, Budget budget, Dice& dice) {
  return sweep.solver ? sweep.solver->Draw(budget, dice)
                      : DrawViewCase(*sweep.kind, sweep.mode, sweep.views, budget, dice);
}

// Shrinking starts from the case itself (see shrink.h), so that a typed one shrinks the same way.
rc::Gen<Case> Cases(const Sweep& sweep, Budget budget) {
  return [&sweep, budget](rc::Random random, int /*size*/) {
    Dice dice(random, sweep.vocabulary);
    return rc::shrinkable::just(DrawOne(sweep, budget, dice));
  };
}

Features CrossedFeatures(const Sweep& sweep, const Case& test) {
  Features features = FeaturesOf(test, test.Describe());
  std::erase_if(features, [&](const Feature& feature) {
    return sweep.vocabulary && !sweep.vocabulary->features.Has(feature.dimension);
  });
  return features;
}

rc::Random RandomFor(const Sweep& sweep, int64_t block) {
  return {rc::Random::Key{sweep.seed, Hash(sweep.suite) + static_cast<uint64_t>(sweep.mode),
                          Hash(sweep.kind->op->name) + static_cast<uint64_t>(sweep.views),
                          static_cast<uint64_t>(block)}};
}

}  // namespace

std::vector<Case> ScheduleBlock(const Sweep& sweep, int64_t block, int64_t count) {
  rc::Random random = RandomFor(sweep, block);
  std::vector<Case> cases;
  Pairs pairs;
  while (std::ssize(cases) < count) {
    rc::Random budget_random = random.split();
    Dice dice(budget_random, sweep.vocabulary);
    // Drawn once for all candidates, or the search for novelty would favour large cases.
    const int64_t index = block * kScheduleBlock + std::ssize(cases);
    const rc::Gen<Case> generator = Cases(sweep, BudgetAt(index, sweep.mode, dice));
    int64_t best_gain = -1;
    Pairs::Slots best_slots;
    cases.emplace_back(*sweep.kind);
    for (int candidate = 0; candidate < kCandidates; ++candidate) {
      Case test = generator(random.split(), kRapidcheckSize).value();
      Pairs::Slots slots = Pairs::SlotsOf(CrossedFeatures(sweep, test));
      const int64_t gain = pairs.Novelty(slots);
      if (gain <= best_gain) continue;
      best_gain = gain;
      best_slots = std::move(slots);
      cases.back() = std::move(test);
    }
    pairs.Add(best_slots);
    const bool plain = sweep.mode == SweepMode::kPlain && sweep.views == Views::kNone;
    if (plain && IsVastPlace(index) && dice.Since(4)) {
      const auto admits = [&](const Case& test) {
        return !sweep.solver || sweep.solver->Admits(test);
      };
      cases.back() = GrowVast(cases.back(), admits, dice);
    }
  }
  return cases;
}

void DrawUnscheduled(const Sweep& sweep, int64_t count,
                     const std::function<bool(const Case&)>& visit, std::optional<Budget> budget) {
  rc::Random random = RandomFor(sweep, -1);
  Dice dice(random, sweep.vocabulary);
  for (int64_t i = 0; i < count; ++i) {
    const std::optional<Budget> fixed = budget ? budget : ReachAt(i, sweep.mode, dice);
    const Budget own = fixed ? *fixed : DrawBudget(dice, sweep.mode);
    if (!visit(DrawOne(sweep, own, dice))) return;
  }
}

}  // namespace opcert
