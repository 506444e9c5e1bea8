// The range that each key had in a run, in words.
#pragma once

#include <string>
#include <vector>

#include "suites/report/coverage.h"

namespace opcert {

// Such as "1..9 x 64", "f16 f32" or "never set".
std::string RangeText(const KeyRange& range);
// Empty unless its numbers vary.
std::string MedianText(const KeyRange& range);
std::string RangeTable(const std::vector<KeyRange>& ranges);

}  // namespace opcert
