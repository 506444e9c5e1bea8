// Whether a case fails every time on the same inputs, and how to make it do so if not.
#pragma once

#include "suites/diagnose/lab.h"

namespace opcert {

struct Recurrence {
  Case test;  // With the `repeat` that makes it fail dependably.
  // Runs that are wrong only now and then differ, so a repeated mismatch may be of another kind.
  FailureKind kind;
  std::optional<Flakiness> flaky;
};

// Empty if it cannot be made to fail.
std::optional<Recurrence> Recur(const Case& test, FailureKind kind, Lab& lab);

}  // namespace opcert
