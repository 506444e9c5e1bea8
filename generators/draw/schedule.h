// The covering schedule: which generated case comes at which index.
//
// Each case is the one, of a few candidates, whose pairs of features its block has met least
// often. Blocks are independent, so case i depends on the sweep and on i alone.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "generators/draw/draw.h"
#include "generators/views/draw_views.h"

namespace opcert {

class Solver;

inline constexpr int64_t kScheduleBlock = 250;

struct Sweep {
  const CaseKind* kind;
  SweepMode mode = SweepMode::kPlain;
  uint64_t seed = 0;
  std::string suite;
  const Vocabulary* vocabulary = nullptr;  // If set, all that may be drawn.
  Views views = Views::kNone;
  std::shared_ptr<const Solver> solver;  // If set, it draws the cases, within its constraints.
};

// The first `count` cases of a block.
std::vector<Case> ScheduleBlock(const Sweep& sweep, int64_t block, int64_t count = kScheduleBlock);
// Visits `count` cases as the generator gives them, with no choice among candidates, while `visit`
// returns true. Without a `budget`, each draws its own.
void DrawUnscheduled(const Sweep& sweep, int64_t count,
                     const std::function<bool(const Case&)>& visit,
                     std::optional<Budget> budget = {});

}  // namespace opcert
