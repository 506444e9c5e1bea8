// Variances add only if errors are independent. They are not where data repeats, where a row shares
// the error of its mean, or where two paths meet again. So before an alarm counts, the program is
// run with errors injected at every rounding, which keeps all of that.
#pragma once

#include "reference/judge/expectation.h"

namespace opcert {

// Whether correlated errors can give `actual`. It computes that element alone.
bool CorrelationsExplain(const Expectation& expectation, size_t output, const Tolerance& tolerance,
                         int64_t index, double actual);

// The tolerance, widened to what correlated errors can give, but never past the worst case.
Tolerance WithCorrelations(const Expectation& expectation, size_t output, Tolerance tolerance);

}  // namespace opcert
