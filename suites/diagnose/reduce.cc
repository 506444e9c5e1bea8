#include "suites/diagnose/reduce.h"

#include <bit>

#include "generators/case/case_line.h"
#include "generators/shrink/shrink.h"
#include "suites/diagnose/find_cause.h"
#include "suites/report/grouping/same_fault.h"

namespace opcert {
namespace {

constexpr int64_t kShrinkBudget = 4000;

}  // namespace

Reducer::Reducer(const Recurrence& start, Lab& lab, const DiagnosisOptions& options, bool wary)
    : test_(start.test),
      kind_(start.kind),
      flaky_(start.flaky),
      lab_(lab),
      options_(options),
      wary_(wary) {
  // Fewer repeats would fail by luck.
  if (flaky_) held_.push_back(test_.params.FindKey("repeat"));
}

// It has slipped if a word or flag of the original cures the result. That key is then held.
Reduction Reducer::Reduce() {
  // A slight error grows as its sum shrinks, so only the other symptoms can be held.
  std::optional<Symptom> symptom;
  if (kind_ == FailureKind::kMismatch) {
    if (const auto failure = Fails(test_)) {
      symptom = failure->symptom;
      wrong_outputs_ = failure->wrong_outputs;
    }
  }
  if (symptom == Symptom::kSlight) symptom.reset();
  for (Reduction reduction = ReduceKeeping(symptom);;) {
    const Cause& cause = reduction.cause;
    const Schema& keys = test_.kind->keys;
    // Each round holds one more key, so the rounds end.
    const auto gained = std::ranges::find_if(keys, [&](const Key& key) {
      return Cures(cause, test_.params, key) && std::ranges::count(held_, &key) == 0;
    });
    if (gained == keys.end()) return reduction;
    held_.push_back(&*gained);
    Reduction held = ReduceKeeping(symptom);
    // A narrower float type rounds a slight error away on most data, but not on all.
    const bool rounded = cause.symptom == Symptom::kSlight && IsFloat(test_.MainType());
    const bool rare = 2 * held.cause.failed < held.cause.draws;
    if (rounded && (rare || held.shaped.params["data"] != reduction.shaped.params["data"])) {
      held_.pop_back();
      return reduction;
    }
    reduction = std::move(held);
  }
}

Case Reducer::WithPlainValues(const Reduction& reduction) const {
  return Shrink(reduction.shaped, reduction.stays, kShrinkBudget, true, lab_.Target().claims.where);
}

// Shrinking avoids what a waiver excuses, which has another cause.
std::optional<Outcome> Reducer::Fails(const Case& test) const {
  Outcome outcome = lab_.Run(test);
  if (!outcome.Failed() || outcome.kind != kind_) return std::nullopt;
  if (options_.waivers && options_.waivers->Excuse(test, lab_.Target(), outcome))
    return std::nullopt;
  return outcome;
}

// A step must get some output wrong that the original did, and all of `outputs`.
std::function<bool(const Case&)> Reducer::Stays(std::optional<Symptom> symptom, OutputSet outputs) {
  return [this, symptom, outputs](const Case& step) {
    const auto kept = [&](const Key* key) { return step.params[*key] == test_.params[*key]; };
    if (!std::ranges::all_of(held_, kept)) return false;
    std::optional<Outcome> failure = Fails(step);
    if (failure && wary_) {
      lab_.RestartWorker();
      failure = Fails(step);
    }
    if (!failure || (outputs & ~failure->wrong_outputs)) return false;
    if (wrong_outputs_ && !(wrong_outputs_ & failure->wrong_outputs)) return false;
    // A gross fault looks different in another type: poison is no NaN in integers.
    const bool retyped =
        failure->symptom != Symptom::kSlight && step.MainType() != test_.MainType();
    if (symptom && failure->symptom != symptom && !retyped) return false;
    if (step.Describe().work <= least_work_) {
      least_work_ = step.Describe().work;
      options_.step({step, kind_, flaky_}, failure->message);
    }
    return true;
  };
}

// It has also slipped if the last steps, which change the symptom or mend an output, end at another
// cause.
Reduction Reducer::ReduceKeeping(std::optional<Symptom> symptom) {
  const Constraints& where = lab_.Target().claims.where;
  const Case alike = Shrink(test_, Stays(symptom, wrong_outputs_), kShrinkBudget, false, where);
  const Cause cause = FindCause(alike, kind_, lab_);
  const bool held = symptom || std::popcount(wrong_outputs_) > 1;
  const Case least = held ? Shrink(alike, Stays(), kShrinkBudget, false, where) : alike;
  if (CaseLine(least) == CaseLine(alike)) return {alike, cause, Stays()};
  const Cause last = FindCause(least, kind_, lab_);
  return SameFault(last, cause) ? Reduction{least, last, Stays()}
                                : Reduction{alike, cause, Stays(symptom, wrong_outputs_)};
}

}  // namespace opcert
