// What sets a shrunk failure apart, found by experiment. A fault may have several smallest cases,
// and two faults may have similar ones, so the cases alone cannot say which is which.
#pragma once

#include <map>
#include <set>

#include "suites/runner/judge.h"

namespace opcert {

struct Cause {
  // Whether the case sets a word or flag to a value with which this failure goes away.
  bool Excludes(const Params& params, const Key& key) const;
  bool SameNeeds(const Cause& other) const;
  bool SameFault(const Cause& other) const;

  Params params;
  std::string line;
  Symptom symptom = Symptom::kNone;
  OutputSet wrong_outputs = 0;
  bool rare = false;  // It shows on under half of all seeds.
  // It is slight, or shows only on some data. The sizes of its shrunk case are then partly chance.
  bool depends_on_values = false;
  bool steady = false;  // It is far off on every seed.
  // What selects a kernel: the widths of types, the layout, and how the op is run.
  std::set<std::string> route;
  // The op's other keys that are set, and the sizes that validity does not force.
  std::set<std::string> options;
  std::map<std::string, int64_t> sizes;
  std::set<std::pair<const Key*, Setting>> cures;
};

// `shrunk` fails with `kind`, and has no values written out.
Cause FindCause(const Case& shrunk, FailureKind kind, WorkerLink& link);

// Checks a case that was derived from another. Golden values that no longer hold make it one that
// cannot be run, which is no error of the user's.
Outcome Probe(Trial& trial, WorkerLink& link, Evidence* evidence = nullptr);

// Every value of a word or a flag, and none for other keys.
std::vector<Setting> Choices(const Key& key);

}  // namespace opcert
