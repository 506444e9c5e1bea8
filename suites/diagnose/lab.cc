#include "suites/diagnose/lab.h"

#include "generators/solve/knobs.h"
#include "reference/input_error.h"
#include "reference/judge/oracle_check.h"

namespace opcert {
namespace {

constexpr int64_t kPriceOfAnyRun = 1 << 14;
constexpr int64_t kPriceOfExperiment = 1 << 23;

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
