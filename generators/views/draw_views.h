// Draws cases with views, for the backends that opt in to them.
#pragma once

#include "generators/draw/draw.h"

namespace opcert {

// Each has a sweep of its own, since a backend may accept one and not another.
enum class Views : uint8_t {
  kNone,
  kOuter,  // The last axis stays dense.
  kAny,
  kFar,
  kAliased,
  kAliasedOuter,
};

// Whether the op has any such case.
bool TakesViews(const CaseKind& kind, Views views);

// The case with such views, if it takes some.
std::optional<Case> DrawViews(const Case& plain, Views views, Dice& dice);
// As DrawCase, but with such views. After many shapes that take none, the case has none.
Case DrawViewCase(const CaseKind& kind, SweepMode mode, Views views, Budget budget, Dice& dice);

}  // namespace opcert
