// From results to a verdict. Nothing here runs a backend, so certify and verify share it.
#pragma once

#include "suites/certify/profile.h"
#include "suites/certify/records.h"
#include "suites/plan/waivers.h"

namespace opcert {

CheckRecord RecordOf(const Outcome& outcome);
Outcome OutcomeOf(const CheckRecord& check);

// The first NAME=VALUE in force for this check that the profile does not accept, or nothing.
std::string Unacceptable(const Profile& profile, const CaseFields& fields,
                         const VariantFacts& variant, const CheckRecord& check);

// Throws InputError unless the results were made for this profile and hold each of its cases once.
void CheckComplete(const Profile& profile, const Results& results);
// Takes complete results. Throws InputError for a check that is waived without a waiver.
Certificate Assess(const Profile& profile, const Results& results, Waivers waivers);

}  // namespace opcert
