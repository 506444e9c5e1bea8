// Tells a rounding choice from a bug: the tightest declarations under which a mismatch passes.
//
// They must leave the failing cases conclusive, or anything would be excused. And since a small
// case passes under many declarations by luck, no related case may fail under them.
#pragma once

#include <span>

#include "suites/runner/judge.h"

namespace opcert {

// From one output, or one answer, alone. Both invalidate any Evidence of the case.
Precision PrecisionOfOutput(Stage& stage, size_t output, const Declarations& declared,
                            const std::vector<double>& actual);
Precision PrecisionOfAnswer(Trial& trial, const Claims& claims, const Answer& answer);
// Runs the group's shrunk and original cases, both again with each data pattern, and `related`
// ones, as far as they are cheap. The finding is empty if the mismatch does not recur.
Precision PrecisionOfGroup(const FailureGroup& group, std::span<const Case> related,
                           const Variant& variant, Clock::time_point deadline);

}  // namespace opcert
