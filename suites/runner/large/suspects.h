// A search of a whole output proves nothing by itself. It names the regions that look worst, and
// the oracle judges those. So it needs no tolerance, and cannot raise a false alarm.
#pragma once

#include <algorithm>
#include <vector>

#include "reference/program/box.h"

namespace opcert {

struct Suspect {
  double weight = 0;
  Box box;
};

// Leaves the `count` heaviest, in that order.
inline void KeepHeaviest(std::vector<Suspect>& suspects, int64_t count) {
  std::stable_sort(suspects.begin(), suspects.end(),
                   [](const Suspect& a, const Suspect& b) { return a.weight > b.weight; });
  suspects.resize(std::min(count, std::ssize(suspects)));
}

}  // namespace opcert
