// How an op did, in one word, and the lines of a page that count those words.
#pragma once

#include <map>

#include "suites/report/html/markup.h"
#include "suites/report/report.h"

namespace opcert {

// The most pressing comes first. kInconclusive means that no check passed.
enum class Standing : uint8_t { kFailed, kInconclusive, kWaived, kPassed, kUnsupported };

std::string_view Name(Standing standing);
Standing StandingOf(const Counts& counts);
inline bool NeedsAttention(Standing standing) { return standing <= Standing::kInconclusive; }

// Each op's most pressing standing on any variant.
std::map<std::string, Standing> StandingsOfOps(const std::vector<VariantReport>& variants);

Html StandingBadge(Standing standing);
// "2 failed, 20 passed"
Html StandingsTally(const std::map<std::string, Standing>& ops);
Html ChecksTally(const Counts& counts);

}  // namespace opcert
