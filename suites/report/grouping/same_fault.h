// Which failures are one fault. A run, `merge` and `diff` all decide it here, from causes alone.
#pragma once

#include "suites/report/report.h"

namespace opcert {

// Both causes are of one op, on one backend.
bool SameFault(const Cause& a, const Cause& b);
// Groups without causes, which were not shrunk or are of an older release, go by their text.
bool SameFault(const FailureGroup& a, const FailureGroup& b);

}  // namespace opcert
