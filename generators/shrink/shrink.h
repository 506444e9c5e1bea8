// Shrinking: from a case to simpler ones, and the search for the simplest that still fails.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "generators/case/case.h"
#include "generators/conditions/constraints.h"
#include "generators/solve/knobs.h"

namespace opcert {

// Cases with this many input elements, or fewer, get their values written into the line.
inline constexpr int64_t kMaxInlineElements = 96;

// Runnable cases with fewer keys or smaller sizes, boldest first. An invalid case keeps its rule.
std::vector<Case> SimplerShapes(const Case& test);
// With one number changed, and those that are tied to it. Empty if no such case can be run.
std::optional<Case> WithSize(const Case& test, const Knob& knob, int64_t size);
// Those of SimplerShapes and some that move tied sizes, each repaired to the nearest that meets the
// constraints.
std::vector<Case> SimplerShapesWithin(const Constraints& where, const Case& test);
// Whether the key, or one axis of it, could be simpler but for the constraints.
bool Forces(const Constraints& where, const Case& test, const Key& key,
            std::optional<size_t> axis = {});
// The same case with plainer numbers in its inputs.
std::vector<Case> SimplerValues(const Case& test);

// Asks `still_fails` at most `budget` times. Shapes go first, then values.
Case Shrink(const Case& test, const std::function<bool(const Case&)>& still_fails, int64_t budget,
            bool values_too = true, const Constraints& where = {});

}  // namespace opcert
