// Which regions of an output are judged in full.
#pragma once

#include "reference/program/tiling.h"

namespace opcert {

struct RegionPlan {
  std::vector<Box> regions;
  int64_t elements = 0;  // In the regions that are known not to overlap.
  bool complete = false;
  int64_t suspects = 0;  // How many more each search of the whole output may ask for.
};

// All of `blocks`, if `all` is set or they are cheap. Else the first and last slice along each
// axis, the patches at which kernels' tiles and splits end, and patches that `seed` chooses.
RegionPlan PlanRegions(const Value& result, const Tiling& blocks, bool all, uint64_t seed);

}  // namespace opcert
