// The sections of the detection benchmark. Each prints Markdown, and says whether its targets hold.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "suites/runner/variant.h"

namespace opcert::detection {

struct Plan {
  std::vector<Variant> faults;
  std::vector<Variant> correct;
  int64_t jobs = 1;
  int64_t first_seed = 0;
  int64_t seeds = 5;
  int64_t alarm_checks = 1'000'000;
  int64_t small_checks = 9'000'000;  // For alarms, beyond those.
  int64_t cases = 2000;              // Per op, where a section runs a whole sweep.
  std::string suite = "quick";       // Whose shapes the peers get.
  std::vector<std::string> rules;    // The peers to compare with.
  int64_t sample = 0;                // Faults on each seed, for reports. 0 for all.
  int64_t pairs = 2;                 // Of faults at once, for each op and seed.
  int64_t most_price = 0;            // Of a case, for reports. 0 for any.
  int64_t shrink_seconds = 180;      // For each fault.
  std::string keep;                  // A folder for the report of each fault.
  bool verbose = false;
};

// How soon `quick` and `standard` catch each fault.
bool MeasureCatching(const Plan& plan);
// Whether the correct backends ever fail.
bool MeasureAlarms(const Plan& plan);
// Whether right kernels of random programs ever fail, and wrong ones do.
bool MeasurePrograms(const Plan& plan);
// How well single faults, and several at once, are shrunk, grouped and explained.
bool MeasureReports(const Plan& plan);
// Whether reports tell undeclared roundings from bugs.
bool MeasurePrecision(const Plan& plan);
// Whether a few wrong elements are found in an output that is only sampled.
bool MeasureLarge(const Plan& plan);
// The same backends under other projects' rules and data. It has no target.
bool MeasurePeers(const Plan& plan);

}  // namespace opcert::detection
