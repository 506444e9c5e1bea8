// From outcomes to the counts of a report.
#pragma once

#include <optional>
#include <vector>

#include "suites/runner/judge.h"

namespace opcert {

// One case's outcome on each variant; empty where a variant's shorter sweep left it out.
using Outcomes = std::vector<std::optional<Outcome>>;

// An empty report of these variants.
std::vector<VariantReport> VariantReports(const std::vector<Variant>& variants);
void Count(const Case& test, const Outcome& outcome, VariantReport& report);
// Adds a listed case to `cases`, if it is inconclusive on any variant.
void NameIfInconclusive(int64_t index, const Case& test, const std::vector<Variant>& variants,
                        const Outcomes& outcomes, std::vector<InconclusiveCase>& cases);

}  // namespace opcert
