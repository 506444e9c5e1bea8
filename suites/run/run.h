// Runs a suite on variants, and turns the outcomes into a report.
#pragma once

#include <functional>

#include "suites/plan/suite.h"
#include "suites/plan/waivers.h"
#include "suites/run/counting.h"

namespace opcert {

struct RunOptions {
  uint64_t seed = 0;
  std::vector<std::string> ops;  // Empty for all, as are the types.
  std::vector<std::string> types;
  int64_t jobs = 1;
  int64_t cores = 0;   // For one large case, if that is more than the jobs.
  int64_t memory = 0;  // In bytes, or 0 for a default that follows from the jobs.
  int64_t shard = 1;
  int64_t shards = 1;
  int64_t sample = 0;            // If set, about this many of each longer list or grid.
  bool full_sweeps = false;      // Whatever sweep_percent a variant declares.
  bool skip_lacked_ops = false;  // See lacked_ops.h.
  double seconds =
      0;  // If set, no case is started after this long, and shrinking gets as long again.
  size_t batch_cases = 32;  // The most that a worker is sent at once.
  bool take_turns = false;  // Whether one job at a time may have a batch with a worker.
  bool shrink = true;
  double shrink_seconds = 0;   // For all shrinking. If not set, it is `seconds`, or a default.
  bool strict = false;         // Whether an inconclusive listed case fails the run.
  bool coverage_gaps = false;  // Whether to find what the run missed, which takes a reference draw.
  bool keep_declarations = false;  // In each outcome.
  Waivers* waivers = nullptr;
  std::vector<Case> corpus;  // Run first, by the first shard, and numbered after the suite.
  Constraints corpus_where;
  std::string program = "opcert";  // For replay commands.

  // May look further into a check, and change its outcome. Called from several threads.
  std::function<void(Trial& trial, WorkerLink& link, Outcome& outcome)> follow_up;

  // The hooks below may be empty. They are never called at the same time.
  // Outcomes from an earlier run of the same case, which then is not run or observed again.
  std::function<std::optional<Outcomes>(int64_t index)> recall;
  std::function<void(int64_t index, const Case& test, const Outcomes& outcomes)> observe;
  // Sees each failure. Once it gives a reason, no more cases are started.
  std::function<std::string(const Outcome& failure)> reason_to_stop;
  // A variant died in `close`, which is put down to the last case that it ran.
  std::function<void(int64_t index, size_t variant, const Outcome& outcome)> closed_badly;
  std::function<void(double share_done, const Counts& counts)> progress;
  // Gets the report once, however the run ends. After an interrupt, the program may end next.
  std::function<void(Report& report)> deliver;
};

struct RunResult {
  Report report;
};

// Throws Interrupted, BackendUnavailable, or InputError for cases that could not be checked, but
// only after delivering what was finished, in a report that is marked incomplete.
RunResult RunSuite(const Suite& stated, const std::vector<Variant>& variants,
                   const RunOptions& options);

}  // namespace opcert
