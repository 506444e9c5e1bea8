// Everything that is done for one failure: confirm it, shrink it, and find what it needs.
#pragma once

#include <functional>

#include "suites/diagnose/recurrence.h"
#include "suites/plan/waivers.h"
#include "suites/runner/judge.h"

namespace opcert {

struct Diagnosis {
  FailureGroup group;  // It has one cause.
  Case shrunk;
  // The known cause that it repeats. The group is then not worth showing, but for its cause.
  std::optional<size_t> repeats;
};

struct DiagnosisOptions {
  std::string_view program;
  const Waivers* waivers = nullptr;  // Shrinking avoids what they excuse, which has another cause.
  std::span<const Cause> known;
  Clock::time_point deadline = Clock::time_point::max();
  // Hears of each simpler case that still fails, so that a search that is cut short is not wasted.
  std::function<void(const Recurrence&, const std::string& message)> step = [](auto&&...) {};
};

// Every search has a budget of checks, and throws what WorkerLink throws.

// Empty if the case cannot be made to fail in a fresh worker, where it may fail in another way than
// `kind`. It keeps to the variant's constraints, and adds the RunPrice of its checks to `spent`.
std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  const DiagnosisOptions& options, int64_t& spent);

// The fewest of `earlier` after which, in one fresh worker, the case fails; empty if it does not.
std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind, Clock::time_point deadline);

}  // namespace opcert
