// Finds the ops that a backend does not have at all, so that it is spared their sweeps.
//
// It lacks an op if it refuses the first cases of the sweep in the very words in which it refuses
// an op that does not exist. One that takes few cases says why, and so is sent them all.
//
// A backend of release 1 may look for its tensors before it looks at the op's name. It stumbles on
// a later op if it fails those cases just as it does when they come under a name that no op has.
#pragma once

#include <map>
#include <vector>

#include "suites/plan/suite.h"
#include "suites/runner/variant.h"

namespace opcert {

// Neither special values nor views.
bool IsPlainSweep(const Source& source);

enum class Lack : uint8_t { kNone, kRefuses, kStumbles };
using Lacks = std::map<const Variant*, std::map<const CaseKind*, Lack>>;

// The answer does not depend on `jobs`. Throws as WorkerLink does.
Lacks FindLackedOps(const std::vector<const Source*>& sources, const std::vector<Variant>& variants,
                    int64_t jobs);

}  // namespace opcert
