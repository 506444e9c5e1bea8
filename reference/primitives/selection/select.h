// The greatest or least elements along an axis, and where they are. Elements whose errors overlap
// may come in either order. A NaN is greater than any number.
#pragma once

#include "reference/program/value.h"

namespace opcert {

struct SelectOptions {
  bool largest = true;
  // The best comes first. Otherwise the selected elements may come in any order.
  bool sorted = true;
  // Of elements that are exactly equal, the earlier must come first.
  bool stable = false;
  // With `stable`, it is the later one that must.
  bool later_wins = false;
  ElementType index_type = ElementType::kS32;
};

struct Selection {
  Value values;
  Value indices;
};

// The axis gets the size k.
Selection TopK(const Value& x, int64_t axis, int64_t k, const SelectOptions& options = {});
Selection Sort(const Value& x, int64_t axis, const SelectOptions& options = {.largest = false});
// The axis stays, with the size 1. A NaN wins in both.
Value ArgMax(const Value& x, int64_t axis, bool stable = false);
Value ArgMin(const Value& x, int64_t axis, bool stable = false);

}  // namespace opcert
