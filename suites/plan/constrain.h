// Narrows a suite's sources to constraints: its own, a command's, and those that variants declare.
#pragma once

#include <span>

#include "suites/plan/suite.h"
#include "suites/runner/variant.h"

namespace opcert {

// Which sources to narrow. The others stay as they are.
struct SourceChoice {
  size_t first = 0;
  std::vector<std::string> ops;  // Empty for all.
};

// Sweeps are drawn anew, and one that has no such case becomes empty, with a note. Reports name
// `stated_by`. Throws InputError for a bad condition, and for one that leaves no case.
Constraints Constrain(const std::vector<std::string>& conditions, const std::string& stated_by,
                      const SourceChoice& choice, Suite& suite);

// Variants that declare different constraints on an op get sweeps of their own.
Suite FitToVariants(Suite suite, std::span<const Variant> variants, const SourceChoice& choice);

// Under constraints, each case of the source is moved to the nearest that meets them.
void RepairUnderConstraints(Source& source);

}  // namespace opcert
