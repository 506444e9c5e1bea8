// Looks at every element of an output for what needs no oracle to be suspicious.
#pragma once

#include "suites/runner/large/stored_output.h"
#include "suites/runner/large/suspects.h"

namespace opcert {

// At most `count` elements: those that are not finite or equal `poison`, the largest, and some from
// the longest runs of one value, which is what a tile that was skipped or cleared leaves.
std::vector<Suspect> Scan(const StoredOutput& output, double poison, int64_t count,
                          int64_t threads);

}  // namespace opcert
