// The parts of the family, by file.
#pragma once

#include "backends/calibration/library/families.h"

namespace opcert::library {

Family FusedAttention();
Family CacheAppend();
Family MergeStates();
Family Rope();

}  // namespace opcert::library
