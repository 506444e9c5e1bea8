// Holds a group's `needs` to what they say, as a reader of the report would. It goes by their text,
// and shares neither code nor data with the experiments that found them.
#pragma once

#include "suites/report/report.h"
#include "suites/runner/variant.h"

namespace opcert::detection {

struct NeedsCheck {
  int64_t stated = 0;
  int64_t tested = 0;  // The others have no valid case without them, unless a second key changes.
  std::vector<std::string> broken;  // Each need that does not hold, with the case that shows it.
};

// The group's case and each `also` case must have each need, and pass on fresh data without it.
void CheckNeeds(const FailureGroup& group, const Variant& variant, NeedsCheck& check);

}  // namespace opcert::detection
