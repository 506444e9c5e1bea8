// Everything that is done for one failure: confirm it, shrink it, and find what it needs.
#pragma once

#include <functional>

#include "suites/diagnose/cause.h"
#include "suites/plan/waivers.h"

namespace opcert {

struct Diagnosis {
  FailureGroup group;
  Case shrunk;
  Cause cause;
};

struct DiagnosisOptions {
  std::string_view program;
  const Waivers* waivers = nullptr;  // Shrinking avoids what they excuse, which has another cause.
  std::span<const Cause> known;      // A failure with one of these is not explained any further.
  Clock::time_point deadline = Clock::time_point::max();
  // Hears of each simpler case that still fails, so that a search that is cut short is not wasted.
  std::function<void(const Case&, const Outcome&)> step = [](const Case&, const Outcome&) {};
};

// Every search has a budget of checks, and throws what WorkerLink throws.

// Empty if the case does not fail in this way in a fresh worker. It keeps to the variant's
// constraints.
std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  const DiagnosisOptions& options);

// The fewest of `earlier` after which, in one fresh worker, the case fails; empty if it does not.
std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind, Clock::time_point deadline);

}  // namespace opcert
