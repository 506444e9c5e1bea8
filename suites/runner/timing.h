// Times a case on several variants, but only where it passes.
#pragma once

#include "suites/runner/judge.h"

namespace opcert {

struct Timing {
  Outcome outcome;
  double seconds = 0;  // The median run; 0 unless the case passed.
  std::string layout;  // That it was timed in, if the op has layouts.
};

struct TimingOptions {
  double seconds = 0.1;      // Spent on each variant, roughly.
  bool best_layout = false;  // Try every layout, and keep each variant's fastest.
  int64_t threads = 1;       // For making and judging a large case, between its runs.
};

// Variants take turns, so that a change in the machine's load meets them all.
std::vector<Timing> TimeCase(const Case& test, std::span<WorkerLink> links,
                             const TimingOptions& options);

double Median(std::vector<double> values);
double GeometricMean(std::span<const double> values);

}  // namespace opcert
