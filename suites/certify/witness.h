// A backend's declarations can make a case inconclusive. It then earns that case only by passing a
// witness: the same case on other data, where a wrong output would have failed.
#pragma once

#include "suites/certify/profile.h"
#include "suites/runner/judge.h"

namespace opcert {

// Leaves `outcome` alone unless it is inconclusive under acceptable declarations, and would not be
// under the default ones. Then it becomes a witness's pass or failure, or is marked as blind.
void SeekWitness(const Profile& profile, Trial& trial, WorkerLink& link, Outcome& outcome);

}  // namespace opcert
