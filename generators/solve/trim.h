// Constraints mostly make sizes larger. Trimming takes some of that back from the other sizes.
#pragma once

#include "generators/solve/repair.h"

namespace opcert {

// `repaired` meets the goal, and so does the result. `drawn` is what it was repaired from. A case
// that was drawn for its long axis keeps it, unless that makes it huge.
Point Trim(Point repaired, const Point& drawn, bool long_axis, const Keys& keys, const Goal& goal,
           Repairer& repairer, Dice& dice);

}  // namespace opcert
