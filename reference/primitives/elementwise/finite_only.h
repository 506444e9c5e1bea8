#pragma once

#include "reference/program/value.h"

namespace opcert {

// x, but an element that should be NaN or infinite may be anything, whatever is declared. It is for
// a result whose usual formulas disagree there, as when one skips a term that another takes 0
// times.
Value FiniteOnly(const Value& x);

}  // namespace opcert
