// The sources of generated cases.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "generators/draw/draw.h"
#include "suites/plan/suite.h"

namespace opcert {

struct SweepPlan {
  std::string name;  // With the seed, it chooses the cases.
  uint64_t seed = 0;
  std::vector<const CaseKind*> kinds;
  SweepMode mode = SweepMode::kPlain;
  int64_t cases = 0;  // Of each op.
  int64_t special_percent = 0;
  int64_t view_percent = 0;
};

void AddSweeps(const SweepPlan& plan, Suite& suite);

}  // namespace opcert
