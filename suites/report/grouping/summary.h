// What a group may say of all its causes, and the joining of groups.
#pragma once

#include "suites/report/report.h"

namespace opcert {

// Sets `needs`, `forced`, `where` and `also` from the group's causes, if it has any.
void Summarize(FailureGroup& group);
// Keeps the one that is further off, and of equals the shorter line.
void KeepWorst(std::optional<WorstError>& worst, const std::optional<WorstError>& other);
// One group for each fault, in the order in which they first appear, and summarized.
std::vector<FailureGroup> JoinGroups(std::vector<FailureGroup> groups);

}  // namespace opcert
