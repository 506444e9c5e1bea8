// Everything that is done for one failure: confirm it, shrink it, and find what it needs.
#pragma once

#include <functional>
#include <set>

#include "suites/runner/judge.h"

namespace opcert {

struct Diagnosis {
  FailureGroup group;
  Case shrunk;
  // The keys and axes behind group.needs. Failures with the same ones are taken for one cause.
  std::set<std::string> cause;
};

// Empty if the case does not fail in this way in a fresh worker.
std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  std::string_view program);

// The fewest of `earlier` after which, in one fresh worker, the case fails; empty if it does not.
std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind);

}  // namespace opcert
