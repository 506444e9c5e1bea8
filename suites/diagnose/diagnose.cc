#include "suites/diagnose/diagnose.h"

#include "generators/case/case_line.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/find_cause.h"
#include "suites/diagnose/locate.h"
#include "suites/diagnose/reduce.h"
#include "suites/report/grouping/same_fault.h"
#include "suites/report/grouping/summary.h"

namespace opcert {
namespace {

constexpr int kConfirmAttempts = 3;

bool SameSettings(const Cause& a, const Cause& b) {
  const auto same = [](const Factor& x, const Factor& y) {
    return x.key == y.key && x.axis == y.axis && x.value == y.value;
  };
  return a.kind == b.kind && a.symptom == b.symptom && a.wrong_outputs == b.wrong_outputs &&
         std::ranges::equal(a.factors, b.factors, same);
}

class Inquiry {
 public:
  Inquiry(const Case& test, const Variant& variant, const DiagnosisOptions& options, int64_t& spent)
      : test_(test), variant_(variant), options_(options), spent_(spent) {}

  std::optional<Diagnosis> Run(FailureKind kind, bool wary) const {
    std::optional<FailureGroup> original = Confirm(test_, false);
    if (original) kind = original->kind;
    Lab lab(variant_, options_.deadline, spent_);
    lab.KeepNear(test_);
    const Recurrence start = Dependable({test_, kind}, lab);
    if (start.flaky || (!original && start.test.params != test_.params)) {
      original = Confirm(start.test, false);
    }
    if (!original) return std::nullopt;
    original->original = CaseLine(test_);
    original->flaky = start.flaky;
    options_.step(start, original->message);

    Reducer reducer(start, lab, options_, wary);
    Reduction reduction = reducer.Reduce();
    // A smaller case may lose a race less often.
    const Recurrence end = Dependable({reduction.shaped, start.kind, start.flaky}, lab);
    const bool steady = !start.flaky && !end.flaky && end.kind == start.kind;
    if (!steady) reduction = {end.test, FindCause(end.test, end.kind, lab), Never};
    Cause& cause = reduction.cause;
    if (end.flaky) std::erase_if(cause.factors, [](const Factor& f) { return f.key == "repeat"; });
    if (auto repetition = AsRepetition(reduction, *original, lab)) return repetition;

    // Values are worth simplifying only where it is a value that is wrong.
    const bool mismatch = steady && end.kind == FailureKind::kMismatch;
    const Case shown = mismatch ? reducer.WithPlainValues(reduction) : reduction.shaped;
    std::optional<FailureGroup> group = Confirm(shown, true);
    if (!group || (steady && group->kind != end.kind)) {
      // The worker's history, or a busy machine, misled the search.
      if (kind == FailureKind::kTimeout && !Confirm(test_, true)) return std::nullopt;
      if (kind != FailureKind::kTimeout && !wary && !variant_.command.empty()) {
        if (auto again = Run(kind, true)) return again;
      }
      cause.line = original->shrunk;
      cause.where = original->where;
      original->causes = {cause};
      return Diagnosis{*original, start.test};
    }
    group->original = original->original;
    group->flaky = end.flaky;
    const Case roomy = Roomy(reduction);
    const Specimens cases = {test_, reduction.shaped, shown, roomy};
    TestNeeds(
        cases, [](const Factor&) { return true; }, lab, cause);
    cause.where = Locate(cases, cause, lab);
    group->causes = {cause};
    Summarize(*group);
    return Diagnosis{*group, shown};
  }

 private:
  static bool Never(const Case& /*test*/) { return false; }

  // As `replay` runs it: first thing in a new worker.
  std::optional<FailureGroup> Confirm(const Case& test, bool decisive) const {
    Trial trial(test);
    for (int attempt = 0; attempt < kConfirmAttempts; ++attempt) {
      Lab fresh(variant_, options_.deadline, spent_, decisive);
      Evidence evidence;
      const Outcome outcome = fresh.Run(trial, &evidence);
      if (outcome.Failed()) return Explain(trial, variant_, outcome, evidence, options_.program);
    }
    return std::nullopt;
  }

  // Each try of a hang takes as long as its time limit.
  static Recurrence Dependable(const Recurrence& so_far, Lab& lab) {
    if (so_far.kind == FailureKind::kTimeout) return so_far;
    return Recur(so_far.test, so_far.kind, lab).value_or(so_far);
  }

  static Case Roomy(const Reduction& reduction) {
    const bool mismatch = reduction.cause.kind == FailureKind::kMismatch;
    return mismatch ? WithRoom(reduction.shaped, reduction.stays) : reduction.shaped;
  }

  // Such a case is tested only for what its group would otherwise say of it.
  std::optional<Diagnosis> AsRepetition(Reduction& reduction, FailureGroup group, Lab& lab) const {
    Cause& cause = reduction.cause;
    std::vector<const Cause*> alike;
    for (const Cause& known : options_.known) {
      if (SameSettings(known, cause)) {
        group.causes = {known};
        return Diagnosis{group, reduction.shaped, &known - options_.known.data()};
      }
      if (SameFault(known, cause)) alike.push_back(&known);
    }
    if (alike.empty()) return std::nullopt;
    const auto stated = [&](const Factor& factor) {
      return std::ranges::all_of(alike, [&](const Cause* known) {
        const Factor* own = known->Find(factor.key, factor.axis);
        return own && own->stated;
      });
    };
    const Case roomy = Roomy(reduction);
    const Specimens cases = {test_, reduction.shaped, reduction.shaped, roomy};
    TestNeeds(cases, stated, lab, cause);
    cause.where = Locate(cases, cause, lab);
    group.causes = {cause};
    return Diagnosis{group, reduction.shaped, alike[0] - options_.known.data()};
  }

  const Case& test_;
  const Variant& variant_;
  const DiagnosisOptions& options_;
  int64_t& spent_;
};

}  // namespace

std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  const DiagnosisOptions& options, int64_t& spent) {
  return Inquiry(test, variant, options, spent).Run(kind, false);
}

std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind, Clock::time_point deadline) {
  const auto fails_after = [&](const std::vector<Case>& history) {
    WorkerLink fresh(variant, true, deadline);
    for (const Case& before : history) fresh.Run(Trial(before));
    Trial trial(test);
    const Outcome outcome = Check(trial, fresh);
    return outcome.Failed() && outcome.kind == kind;
  };
  if (earlier.empty() || !fails_after(earlier)) return {};
  int attempts = 64;
  for (int64_t chunk = (std::ssize(earlier) + 1) / 2; chunk > 0; chunk /= 2) {
    for (int64_t first = 0; first < std::ssize(earlier) && attempts-- > 0;) {
      std::vector<Case> fewer = earlier;
      fewer.erase(fewer.begin() + first,
                  fewer.begin() + std::min(first + chunk, std::ssize(fewer)));
      if (!fewer.empty() && fails_after(fewer)) {
        earlier = std::move(fewer);
      } else {
        first += chunk;
      }
    }
  }
  return earlier;
}

}  // namespace opcert
