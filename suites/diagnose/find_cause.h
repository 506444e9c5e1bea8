// The cause of a shrunk failure, as far as a few experiments show it. needs.h takes it further.
#pragma once

#include "suites/diagnose/lab.h"

namespace opcert {

Cause FindCause(const Case& shrunk, FailureKind kind, Lab& lab);
// Adds draws of fresh data to the cause's counts, until there are `draws`.
void CountFailures(const Case& shrunk, int64_t draws, Lab& lab, Cause& cause);

// Whether the failure goes away with the value that `params` has for the key.
bool Cures(const Cause& cause, const Params& params, const Key& key);

bool IsOpKey(const Case& test, const Key& key);
// Every value of one of the op's words or flags, and none for other keys.
std::vector<Setting> Choices(const Case& test, const Key& key);

}  // namespace opcert
