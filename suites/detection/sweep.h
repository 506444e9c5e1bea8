// Runs calibration variants on the ops that they concern, with one oracle for all of them.
#pragma once

#include <optional>
#include <span>

#include "suites/diagnose/triage.h"
#include "suites/plan/suite.h"

namespace opcert::detection {

// What a variant declares as info.NAME, or nothing.
std::string Info(const Variant& variant, std::string_view name);
bool Concerns(const Variant& variant, std::string_view op);
std::vector<const Variant*> Pointers(const std::vector<Variant>& variants);

// Per variant, its failures on the suite's generated cases. With `first_only`, each variant leaves
// an op at its first failure there.
std::vector<std::vector<FailedCheck>> Failures(const Suite& suite,
                                               const std::vector<const Variant*>& variants,
                                               bool first_only, int64_t jobs);

int64_t Median(std::vector<int64_t> values);
// "9 of 10 (90%)"
std::string Share(int64_t part, int64_t whole);

}  // namespace opcert::detection
