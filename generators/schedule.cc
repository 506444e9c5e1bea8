#include "generators/schedule.h"

#include <rapidcheck.h>

#include "generators/data/random.h"

namespace opcert {
namespace {

constexpr int kCandidates = 3;
constexpr int kRapidcheckSize = 100;

// A hashed set. A collision only makes a new triple look old.
class Triples {
 public:
  int64_t CountNew(const std::vector<uint32_t>& features) const {
    int64_t count = 0;
    ForEach(features, [&](uint32_t slot) { count += !seen_[slot]; });
    return count;
  }

  void Add(const std::vector<uint32_t>& features) {
    ForEach(features, [&](uint32_t slot) { seen_[slot] = 1; });
  }

  static std::vector<uint32_t> Slots(const Features& features) {
    std::vector<uint32_t> slots;
    slots.reserve(features.size());
    for (const Feature& feature : features) {
      slots.push_back(Mix(Mix(Hash(feature.dimension)) + Hash(feature.level)) % kSlots);
    }
    return slots;
  }

 private:
  static constexpr uint32_t kSlots = 1 << 19;

  template <class Visit>
  static void ForEach(const std::vector<uint32_t>& features, Visit visit) {
    for (size_t a = 0; a < features.size(); ++a) {
      for (size_t b = 0; b < a; ++b) {
        for (size_t c = 0; c < b; ++c) visit(features[a] ^ features[b] ^ features[c]);
      }
    }
  }

  std::vector<uint8_t> seen_ = std::vector<uint8_t>(kSlots);
};

// Shrinking starts from the case itself (see shrink.h), so that a typed one shrinks the same way.
rc::Gen<Case> Cases(const Sweep& sweep, Budget budget) {
  return [&sweep, budget](rc::Random random, int /*size*/) {
    Dice dice(random);
    return rc::shrinkable::just(DrawCase(*sweep.kind, sweep.mode, budget, dice));
  };
}

rc::Random RandomFor(const Sweep& sweep, int64_t block) {
  return {rc::Random::Key{sweep.seed, Hash(sweep.suite) + static_cast<uint64_t>(sweep.mode),
                          Hash(sweep.kind->op->name), static_cast<uint64_t>(block)}};
}

}  // namespace

std::vector<Case> ScheduleBlock(const Sweep& sweep, int64_t block, int64_t count) {
  rc::Random random = RandomFor(sweep, block);
  std::vector<Case> cases;
  Triples triples;
  while (std::ssize(cases) < count) {
    rc::Random budget_random = random.split();
    Dice dice(budget_random);
    // Drawn once for all candidates, or the search for novelty would favour large cases.
    const rc::Gen<Case> generator = Cases(sweep, DrawBudget(dice, sweep.mode));
    int64_t best_gain = -1;
    std::vector<uint32_t> best_slots;
    cases.emplace_back(*sweep.kind);
    for (int candidate = 0; candidate < kCandidates; ++candidate) {
      Case test = generator(random.split(), kRapidcheckSize).value();
      std::vector<uint32_t> slots = Triples::Slots(FeaturesOf(test, test.Describe()));
      const int64_t gain = triples.CountNew(slots);
      if (gain <= best_gain) continue;
      best_gain = gain;
      best_slots = std::move(slots);
      cases.back() = std::move(test);
    }
    triples.Add(best_slots);
  }
  return cases;
}

void DrawUnscheduled(const Sweep& sweep, int64_t count,
                     const std::function<bool(const Case&)>& visit) {
  rc::Random random = RandomFor(sweep, -1);
  Dice dice(random);
  for (int64_t i = 0; i < count; ++i) {
    if (!visit(DrawCase(*sweep.kind, sweep.mode, DrawBudget(dice, sweep.mode), dice))) return;
  }
}

}  // namespace opcert
