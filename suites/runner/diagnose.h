// Everything that is done for one failure: confirm it, shrink it, and find what it needs.
#pragma once

#include <functional>
#include <set>

#include "suites/runner/judge.h"
#include "suites/runner/waivers.h"

namespace opcert {

// What sets a shrunk failure apart.
struct Cause {
  std::set<std::string> keys;  // Those that matter to its kind of fault.
  std::string shape;           // All of the op's keys, with their values.
  std::string data;            // The aimed pattern that it needs, if any.

  bool SameFault(const Cause& other) const {
    return data == other.data && (keys == other.keys || shape == other.shape);
  }
};

// The position of the first that has the same fault, or else their number.
inline size_t FindFault(std::span<const Cause> known, const Cause& cause) {
  size_t i = 0;
  while (i < known.size() && !known[i].SameFault(cause)) ++i;
  return i;
}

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
