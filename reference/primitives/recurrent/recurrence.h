// A state that decays and is added to, step by step. A kernel may work in order, by a parallel scan
// or in chunks, and keeps the state in its accumulator.
#pragma once

#include "reference/program/value.h"

namespace opcert {

// Every h[t] = exp(log_decays[t])·h[t - 1] + terms[t], along the last axis. `initial` is h[-1],
// with a last axis of 1, and is 0 if absent. The others broadcast to `terms`.
Value LinearRecurrence(const Value& terms, const Value& log_decays, const Value& initial = {});

}  // namespace opcert
