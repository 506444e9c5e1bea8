// Turns one failed check into what a report shows of it.
#pragma once

#include "suites/runner/judge.h"

namespace opcert {

std::string ReplayLine(std::string_view program, std::string_view line, const Variant& variant);
// Where the wrong elements lie. Empty if they are everywhere, or follow no pattern.
std::string WhereInOutput(const Evidence& evidence);
// Fills in the worst element, where the wrong ones lie, the heat map, and the values of a small
// case.
void AddEvidence(const Evidence& evidence, FailureGroup& group);
// A group of one, not yet shrunk.
FailureGroup Explain(const Trial& trial, const Variant& variant, const Outcome& outcome,
                     const Evidence& evidence, std::string_view program);

// What follows the verdict of a check that did not fail.
std::string VerdictDetail(const Outcome& outcome, const Evidence& evidence);

}  // namespace opcert
