// Where the experiments of a diagnosis run: one worker, a deadline, and a count of what they cost.
#pragma once

#include "suites/runner/judge.h"

namespace opcert {

// What running a case once costs, in multiply-adds. Budgets are in these, and not in seconds, so
// that a diagnosis is the same on any machine.
int64_t RunPrice(const Case& test);
// How many runs of the case one experiment may take.
int64_t Affordable(const Case& test, int64_t least, int64_t most);
// The same case on other data, for each `draw` from 0.
Case OnFreshData(Case test, int64_t draw);

class Lab {
 public:
  // It adds to `spent`. A `decisive` one judges the case that a report will show: it waits in full
  // for a variant that has hung before, and checks the oracle.
  Lab(const Variant& variant, Clock::time_point deadline, int64_t& spent, bool decisive = false)
      : link_(variant, decisive, deadline),
        deadline_(deadline),
        spent_(spent),
        decisive_(decisive) {}

  // From now on, a case that costs far more than this one is unsupported. A plainer setting can
  // make a case huge, as one group does a depthwise convolution.
  void KeepNear(const Case& original);

  // Both throw what WorkerLink throws. Golden values that no longer hold make a case unsupported,
  // which is no error of the user's.
  Outcome Run(Trial& trial, Evidence* evidence = nullptr);
  Outcome Run(const Case& test);

  // Of the case on fresh data: the first draw that fails or cannot be run, or else the last.
  Outcome FirstFailure(const Case& test, int64_t draws);
  void RestartWorker() { link_.Close(); }
  const Variant& Target() const { return link_.Target(); }

 private:
  WorkerLink link_;
  Clock::time_point deadline_;
  int64_t& spent_;
  bool decisive_;
  int64_t most_price_ = INT64_MAX;
};

}  // namespace opcert
