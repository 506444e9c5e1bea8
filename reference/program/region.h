// Any part of a value as a program of its own, which computes little else.
#pragma once

#include <map>

#include "reference/program/box.h"
#include "reference/program/value.h"

namespace opcert {

// Pushes boxes back through primitives. What several consumers ask for alike is made once.
class Slicer {
 public:
  Value operator()(const Value& value, const Box& box);

 private:
  std::map<std::pair<const Node*, Box>, Value> regions_;
};

inline Value RegionOf(const Value& value, const Box& box) { return Slicer()(value, box); }

}  // namespace opcert
