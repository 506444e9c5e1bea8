// Cases close to a given one: the same layer at a slightly different size, with fresh data.
#pragma once

#include <cstdint>

#include "generators/case/case.h"

namespace opcert {

// Depends on nothing but its arguments. `centre` must be valid.
Case DrawNear(const Case& centre, uint64_t seed, int64_t index);

}  // namespace opcert
