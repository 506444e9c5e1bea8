// The declarations that could explain a mismatch, and how loose each is.
#pragma once

#include <vector>

#include "backends/worker/protocol.h"
#include "reference/tensor/element_type.h"

namespace opcert {

struct Loosening {
  // Adds up over a set. Two named roundings thus rank before `intermediates`, which implies both.
  int rank = 0;
  worker::Settings settings;  // The first is the point, and the others qualify it.
  // It rounds f32 results to 16 bits. That would hide most slight bugs, so the errors must also be
  // as large as such a rounding makes them.
  bool drastic = false;
  // It joins no set. Beside another rounding it would admit a one-sided error of several steps,
  // which is what a wrong constant looks like.
  bool alone = false;
};

// For tensors of this type, the tightest first. One may be no looser than what a backend declares.
std::vector<Loosening> Loosenings(ElementType type);

}  // namespace opcert
