#include "suites/diagnose/recurrence.h"

namespace opcert {
namespace {

// A case that fails so many times running is taken to be steady. A death costs a worker.
constexpr int64_t kSteadyTries = 12;
constexpr int64_t kSteadyDeaths = 5;
constexpr int64_t kRateTries = 32;
constexpr int64_t kMostRateTries = 128;
constexpr int64_t kRateFailures = 8;
constexpr int64_t kLongTry = 16;
// The share of replays that may pass.
constexpr double kMissedReplays = 0.005;

Case Repeated(Case test, int64_t repeat) {
  test.params.SetInt("repeat", std::min(repeat, test.params.FindKey("repeat")->max));
  return test;
}

struct Tally {
  Flakiness rate;
  FailureKind kind;  // Of the last failure.

  bool Steady() const { return rate.failed == rate.tries; }
};

// With `until_pass`, it only finds whether the case is steady.
Tally Tries(const Case& test, int64_t repeat, FailureKind kind, bool until_pass, Lab& lab) {
  Trial trial(Repeated(test, repeat));
  // The oracle runs once, so tries are cheap, unless the case is judged by regions.
  const bool large = !test.ExpectsRefusal() && !test.Describe().FitsWhole();
  const bool deadly = kind == FailureKind::kCrash || kind == FailureKind::kMemory;
  const int64_t steady = large ? 2 : deadly ? kSteadyDeaths : kSteadyTries;
  const int64_t least = large ? 4 : std::max<int64_t>(4, kRateTries / repeat);
  const int64_t most = Affordable(trial.test, least, kMostRateTries);
  Tally tally{{.repeat = repeat}, kind};
  Flakiness& rate = tally.rate;
  const auto enough = [&] {
    if (tally.Steady()) return rate.tries >= steady;
    return until_pass || rate.tries >= most ||
           (rate.tries >= least && rate.failed >= kRateFailures);
  };
  for (; !enough(); ++rate.tries) {
    const Outcome outcome = lab.Run(trial);
    if (!outcome.Failed()) continue;
    ++rate.failed;
    tally.kind = outcome.kind;
  }
  return tally;
}

int64_t DependableRepeat(const Tally& tally) {
  const auto [failed, tries, repeat] = tally.rate;
  // Repeats are compared with each other, so a run that is right must be among them too.
  const auto rarer = static_cast<double>(
      tally.kind == FailureKind::kMismatch ? std::min(failed, tries - failed) : failed);
  // A standard error below what was seen.
  const double rate = std::max(rarer - std::sqrt(rarer), rarer / 3) / static_cast<double>(tries);
  return repeat * static_cast<int64_t>(std::ceil(std::log(kMissedReplays) / std::log1p(-rate)));
}

}  // namespace

std::optional<Recurrence> Recur(const Case& test, FailureKind kind, Lab& lab) {
  const bool differs = kind == FailureKind::kNondeterministic;
  if (differs && Tries(test, 2, kind, true, lab).Steady())
    return Recurrence{Repeated(test, 2), kind};
  for (const int64_t repeat : Shape{1, 2, std::max(kLongTry, test.params.Int("repeat"))}) {
    const Tally tally = Tries(test, repeat, kind, false, lab);
    // A run that is always wrong does not explain runs that differ.
    if (tally.rate.failed == 0 || (differs && repeat == 1 && tally.Steady())) continue;
    if (tally.Steady()) return Recurrence{Repeated(test, repeat), tally.kind};
    const Case dependable = Repeated(test, DependableRepeat(tally));
    // If not, it was what the worker ran before that made it fail.
    const Outcome outcome = lab.Run(dependable);
    if (outcome.Failed()) return Recurrence{dependable, outcome.kind, tally.rate};
  }
  return std::nullopt;
}

}  // namespace opcert
