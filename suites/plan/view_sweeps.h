// The further sweeps of the variants that opt in to views.
#pragma once

#include <vector>

#include "generators/views/draw_views.h"
#include "suites/runner/link/opt_in.h"

namespace opcert {

struct ViewSweep {
  Views views;
  int64_t percent;                         // Of all the cases with views.
  std::vector<std::string_view> features;  // All that its cases need.
};

inline std::vector<ViewSweep> ViewSweeps() {
  return {{Views::kOuter, 35, {kOuterStrides}},
          {Views::kAny, 25, {kStrides}},
          {Views::kFar, 10, {kFarStrides}},
          {Views::kAliased, 20, {kAliasing}},
          {Views::kAliasedOuter, 10, {kAliasing, kOuterStrides}}};
}

}  // namespace opcert
