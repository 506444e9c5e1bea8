// A calibration variant: a small change to the plain implementation, and when and where it applies.
#pragma once

#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "backends/calibration/plain/job.h"

namespace opcert::calibration {

struct Condition {
  std::string text;
  std::function<bool(const Job&)> holds;
};

// Some of the outputs, by logical index.
struct Region {
  // What a report must say of the wrong elements; empty if nothing in particular.
  const char* words = "";
  std::function<bool(const Job&, int64_t)> contains;
};

using Change = std::function<void(Job&)>;

using Declared = std::vector<std::pair<const char*, const char*>>;
// As the value of a run's declaration, this stands for the 16-bit type of its output.
inline constexpr const char* kOwnType = "own type";

struct Variant {
  const char* name;
  const char* about;
  std::vector<OpKind> ops;
  std::vector<Condition> when;  // All must hold.
  Change change;
  Region where;  // By default, everywhere.
  Declared declarations;
  // The fewest input elements that meet the trigger, where that is over 64.
  int64_t least_inputs = 0;
  const char* fault_class = "";
  Declared run_declarations;  // Made by each run that meets the trigger.
};

using Variants = std::vector<Variant>;

Variants FaultyVariants();
Variants CorrectVariants();

}  // namespace opcert::calibration
