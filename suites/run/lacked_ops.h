// Finds the ops that a backend does not have at all, so that it is spared their sweeps.
//
// It lacks an op if it refuses the first cases of the sweep in the very words in which it refuses
// an op that does not exist. One that takes few cases says why, and so is sent them all.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "suites/plan/suite.h"
#include "suites/runner/variant.h"

namespace opcert {

// Neither special values nor views.
bool IsPlainSweep(const Source& source);

// The answer does not depend on `jobs`. Throws as WorkerLink does.
std::map<const Variant*, std::set<const CaseKind*>> FindLackedOps(
    const std::vector<const Source*>& sources, const std::vector<Variant>& variants, int64_t jobs);

}  // namespace opcert
