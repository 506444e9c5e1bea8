// Repair: from a valid case to one like it that meets a goal.
//
// Each step takes a test that is missed, and changes one key so that it holds. Other keys follow as
// far as the op's rules demand. All else stays as it was drawn.
#pragma once

#include <optional>
#include <string>

#include "generators/solve/aim.h"
#include "generators/solve/knobs.h"

namespace opcert {

// Valid parameters, or why they are not, with what a goal sees of them.
struct Point {
  Params params;
  Snapshot fields;  // Empty if the op cannot describe them.
  int64_t price = 0;
  std::string flaw;
};

// For one thread. Its effort is the number of times that it has described a case.
class Repairer {
 public:
  // All must outlive it.
  Repairer(const CaseKind& kind, const Goal& goal, Dice& dice);

  Point Look(Params params);
  // Changes only `keys`. Nothing if it finds no way, with some more effort.
  std::optional<Point> Repair(Point start, const Keys& keys, Taste taste);
  // Turns one knob, and has others follow until the case is valid. The goal may then be missed.
  std::optional<Point> Turned(const Point& from, Knob knob, int64_t value, const Keys& keys);
  int64_t Effort() const { return effort_; }

 private:
  class Step;

  std::optional<Point> Settle(Params changed, const std::optional<Turn>& turn, const Keys& others,
                              int depth);

  const CaseKind& kind_;
  const Goal& goal_;
  Dice& dice_;
  std::vector<std::string_view> names_;
  int64_t effort_ = 0;
  int64_t most_effort_ = INT64_MAX;
};

}  // namespace opcert
