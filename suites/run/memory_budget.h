// Holds a run to a number of bytes: the harness, its workers and the tensors in them. What a kernel
// allocates for itself is not known here. Small cases never wait. A larger one starts once the
// bytes that it may need are free.
#pragma once

#include <condition_variable>
#include <mutex>
#include <span>

#include "suites/runner/trial.h"
#include "suites/runner/variant.h"

namespace opcert {

int64_t UsableCores();

int64_t TotalBytes(const std::vector<TensorSpec>& tensors);

// Whether a case is too small to be counted.
bool IsSmall(const Signature& signature);

class MemoryBudget {
 public:
  // A budget of 0 bytes is the default for these jobs, and a case that needs more then runs alone.
  // Throws InputError if the bytes are too few for one job.
  MemoryBudget(int64_t bytes, int64_t jobs, std::span<const Variant> variants, int64_t cores = 0);

  // Fewer than were asked for, if their workers would take too much.
  int64_t Jobs() const { return jobs_; }
  // How many jobs can each run such a case at once.
  int64_t JobsFor(const Case& test) const;

  class Grant {
   public:
    // Waits for its turn. Throws InputError if the case can never fit.
    // With no stated budget, a case that was not drawn may spread over the machine.
    Grant(MemoryBudget& budget, const Case& test, bool drawn = false);
    Grant(const Grant&) = delete;
    Grant& operator=(const Grant&) = delete;
    ~Grant();

    Means means;

   private:
    MemoryBudget& budget_;
    int64_t bytes_ = 0;
  };

 private:
  struct Need {
    int64_t tensors = 0;
    int64_t block = 0;  // For each thread that judges.
    int64_t spare = 0;  // What it would keep for other variants.
  };

  Need NeedOf(const Case& test) const;

  int64_t stated_;
  int64_t cores_;
  int64_t jobs_;
  bool local_;
  bool several_;
  int64_t shared_ = 0;  // What is left for cases.

  std::mutex mutex_;
  std::condition_variable freed_;
  int64_t taken_ = 0;
  // In order, so that the largest case is not passed over for ever.
  int64_t next_ticket_ = 0;
  int64_t serving_ = 0;
};

}  // namespace opcert
