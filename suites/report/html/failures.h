// The groups of failures on a page: an index if they are many, then an entry for each.
#pragma once

#include <map>

#include "suites/report/html/page.h"
#include "suites/report/report.h"

namespace opcert {

Section FailuresSection(const std::vector<FailureGroup>& failures);
// For each op that has entries in that section, a link to the first.
std::map<std::string, Html> FailureLinks(const std::vector<FailureGroup>& failures);

}  // namespace opcert
