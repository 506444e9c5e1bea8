#include "suites/diagnose/lab.h"

#include "generators/solve/knobs.h"
#include "reference/input_error.h"
#include "reference/judge/oracle_check.h"

namespace opcert {
namespace {

constexpr int64_t kPriceOfAnyRun = 1 << 14;
constexpr int64_t kPriceOfExperiment = 1 << 23;
// An experiment may cost this many times its original, and this much besides.
constexpr int64_t kMostGrowth = 4;
constexpr int64_t kHarmlessPrice = 1 << 26;

int64_t PriceOfOneRun(const Case& test) {
  return test.ExpectsRefusal() ? 0 : Price(test.Describe());
}

}  // namespace

int64_t RunPrice(const Case& test) {
  if (test.ExpectsRefusal()) return kPriceOfAnyRun;
  const Signature signature = test.Describe();
  return kPriceOfAnyRun + Price(signature) + (test.params.Int("repeat") - 1) * signature.work;
}

int64_t Affordable(const Case& test, int64_t least, int64_t most) {
  return std::clamp(kPriceOfExperiment / RunPrice(test), std::min(least, most), most);
}

Case OnFreshData(Case test, int64_t draw) {
  test.values.clear();
  // Not the lowest bit, which a second run flips.
  test.params.SetInt("seed", test.params.Int("seed") ^ (0x1000 + 2 * draw));
  return test;
}

void Lab::KeepNear(const Case& original) {
  most_price_ = kMostGrowth * PriceOfOneRun(original) + kHarmlessPrice;
}

Outcome Lab::Run(Trial& trial, Evidence* evidence) {
  if (Clock::now() > deadline_) throw OutOfTime();
  spent_ += RunPrice(trial.test);
  std::optional<WithoutOracleCheck> searching;
  if (!decisive_) searching.emplace();
  try {
    return Check(trial, link_, evidence);
  } catch (const InputError& error) {
    return {.verdict = Verdict::kUnsupported, .message = error.what()};
  }
}

Outcome Lab::Run(const Case& test) {
  if (PriceOfOneRun(test) > most_price_) return {.verdict = Verdict::kUnsupported};
  Trial trial(test);
  return Run(trial);
}

Outcome Lab::FirstFailure(const Case& test, int64_t draws) {
  Outcome outcome;
  for (int64_t draw = 0; draw < draws && outcome.Unfaulted(); ++draw) {
    outcome = Run(OnFreshData(test, draw));
  }
  return outcome;
}

}  // namespace opcert
