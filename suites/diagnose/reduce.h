// Shrinking that keeps to one fault. It could otherwise slip into another that simpler cases have,
// and so hide the first.
#pragma once

#include "suites/diagnose/diagnose.h"
#include "suites/diagnose/recurrence.h"

namespace opcert {

struct Reduction {
  Case shaped;  // Its values are not written out.
  Cause cause;
  std::function<bool(const Case&)> stays;  // Whether a further step keeps to the same fault.
};

// It must outlive what it returns.
class Reducer {
 public:
  // A `wary` one takes a step only if it also fails in a new worker.
  Reducer(const Recurrence& start, Lab& lab, const DiagnosisOptions& options, bool wary);

  Reduction Reduce();
  Case WithPlainValues(const Reduction& reduction) const;

 private:
  std::optional<Outcome> Fails(const Case& test) const;
  std::function<bool(const Case&)> Stays(std::optional<Symptom> symptom = {},
                                         OutputSet outputs = 0);
  Reduction ReduceKeeping(std::optional<Symptom> symptom);

  const Case& test_;
  FailureKind kind_;
  std::optional<Flakiness> flaky_;
  Lab& lab_;
  const DiagnosisOptions& options_;
  bool wary_;
  std::vector<const Key*> held_;
  OutputSet wrong_outputs_ = 0;     // Of the original.
  int64_t least_work_ = INT64_MAX;  // Of any step so far.
};

}  // namespace opcert
