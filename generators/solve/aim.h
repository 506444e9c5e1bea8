// Aiming: the values of one knob at which a test should hold.
//
// Describing a case may be slow, so the fields are taken to be linear in the knob, and are read off
// a line through two cases. Whoever takes a value checks it.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "generators/conditions/goal.h"
#include "generators/draw/dice.h"

namespace opcert {

// The fields that a goal names, in one case.
struct Snapshot : Bindings {
  FieldValue operator[](std::string_view name) const override;

  std::vector<std::pair<std::string_view, FieldValue>> fields;
};

// 0 if the goal is met. An equality counts each axis that differs, so that it can be met by steps.
int64_t Misses(const Goal& goal, const Bindings& at);

// The fields with the knob at one value.
struct Sight {
  int64_t value;
  const Snapshot& fields;
};

enum class Taste : uint8_t {
  kVaried,   // Any value that a generator might have drawn.
  kNearest,  // The least change.
};

struct Aim {
  bool bears = false;  // Whether the knob changes the test at all.
  Shape values;        // Those that upset the rest of the goal come last.
};

// `test` is a part of `goal`, and is missed `now`.
Aim TakeAim(const Goal& test, const Goal& goal, const Sight& now, const Sight& probe, Taste taste,
            Dice& dice);

}  // namespace opcert
