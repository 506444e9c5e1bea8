// Everything that is done for one failure: confirm it, shrink it, and find what it needs.
#pragma once

#include "suites/runner/cause.h"
#include "suites/runner/waivers.h"

namespace opcert {

struct Diagnosis {
  FailureGroup group;
  Case shrunk;
  Cause cause;
};

// Empty if the case does not fail in this way in a fresh worker. Shrinking avoids the
// failures that `waivers` excuse, which have another cause. A failure whose cause is among `known`
// is not explained any further.
std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  std::string_view program, const Waivers* waivers = nullptr,
                                  std::span<const Cause> known = {});

// The fewest of `earlier` after which, in one fresh worker, the case fails; empty if it does not.
std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind);

}  // namespace opcert
