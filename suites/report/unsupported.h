// Where most of a run's checks were unsupported, so that it proves less than its size suggests.
#pragma once

#include <string>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

// A variant, or an op that it has.
struct MostlyUnsupported {
  std::string variant;
  std::string op;  // Empty for the variant as a whole.
  int64_t checks = 0;
  int64_t unsupported = 0;
  std::string reason;  // The commonest. Those that differ only in their numbers count as one.
  int64_t with_reason = 0;
};

// Each variant is followed by its ops.
std::vector<MostlyUnsupported> FindMostlyUnsupported(const Report& report);
// The first few of those, and what to do about them.
std::vector<std::string> UnsupportedNotes(const Report& report);

}  // namespace opcert
