#include "suites/run/memory_budget.h"

#include <fmt/core.h>
#include <sched.h>
#include <unistd.h>

#include "backends/worker/heap.h"
#include "generators/views/places.h"
#include "reference/input_error.h"
#include "reference/judge/decisions.h"
#include "reference/program/tiling.h"
#include "reference/tensor/layout.h"

namespace opcert {
namespace {

constexpr int64_t kMegabyte = 1 << 20;
// What is held whatever the cases are.
constexpr int64_t kProgramBytes = 24 * kMegabyte;
constexpr int64_t kJobBytes = 16 * kMegabyte;
constexpr int64_t kWorkerBytes = 4 * kMegabyte;
// Enough for any case that is drawn.
constexpr int64_t kLeastShared = 128 * kMegabyte;
constexpr int64_t kDefaultSharedPerJob = 48 * kMegabyte;
constexpr int64_t kMostSpare = 256 * kMegabyte;

std::string Megabytes(int64_t bytes) {
  return fmt::format("{}M", (bytes + kMegabyte - 1) / kMegabyte);
}

int64_t BlockBytes(const Outputs& results) {
  const int64_t whole = CostOf(results).bytes;
  if (whole <= kBlockBytes || ReturnsDecisions(results)) return whole;
  int64_t bytes = 0;
  for (const Value& result : results) bytes = std::max(bytes, Tiling(result).Each().bytes);
  return bytes;
}

}  // namespace

int64_t UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

int64_t TotalBytes(const std::vector<TensorSpec>& tensors) {
  int64_t bytes = 0;
  for (const TensorSpec& spec : tensors) bytes += StoredBytes(spec);
  return bytes;
}

bool IsSmall(const Signature& signature) {
  return !signature.Valid() ||
         signature.InputElements() + 4 * signature.OutputElements() <= 1 << 17;
}

MemoryBudget::MemoryBudget(int64_t bytes, int64_t jobs, std::span<const Variant> variants,
                           int64_t cores)
    : stated_(bytes),
      cores_(std::max(jobs, cores)),
      jobs_(jobs),
      local_(!std::ranges::all_of(variants, &Variant::remote)),
      several_(variants.size() > 1),
      shared_(jobs * kDefaultSharedPerJob) {
  if (bytes == 0) return;
  const int64_t job = kJobBytes + (local_ ? std::ssize(variants) * kWorkerBytes : 0);
  const int64_t least = kProgramBytes + kLeastShared + job;
  if (bytes < least) {
    throw InputError(fmt::format("--memory must be at least {} for {} variant(s)", Megabytes(least),
                                 variants.size()));
  }
  jobs_ = std::min(jobs, 1 + (bytes - least) / (job + kBlockBytes));
  shared_ = bytes - kProgramBytes - jobs_ * job;
}

MemoryBudget::Need MemoryBudget::NeedOf(const Case& test) const {
  Need need;
  const auto add = [&](const Params& params) {
    const Signature signature = test.Definition().describe(params);
    if (!signature.Valid()) return;
    // The outputs of a later run are kept too, if they differ.
    const int64_t copies = params.Int("repeat") > 1 ? 2 : 1;
    need.tensors += copies * TotalBytes(signature.outputs);
    if (local_) {
      need.tensors += TotalBytes(signature.inputs) +
                      ViewBytes(signature, PlacesOf(*test.kind, params, signature));
    }
    need.block = std::max(need.block, BlockBytes(Define(test.Definition(), params, signature)));
    if (several_) need.spare += kKeptBytes * signature.OutputElements();
  };
  add(test.params);
  if (const std::optional<Params> second = test.SecondRun()) add(*second);
  need.spare = std::min(need.spare, kMostSpare);
  return need;
}

int64_t MemoryBudget::JobsFor(const Case& test) const {
  if (IsSmall(test.Describe())) return jobs_;
  const Need need = NeedOf(test);
  return std::clamp<int64_t>(shared_ / (need.tensors + need.block), 1, jobs_);
}

MemoryBudget::Grant::Grant(MemoryBudget& budget, const Case& test, bool drawn) : budget_(budget) {
  const Need need = budget.NeedOf(test);
  const int64_t least = need.tensors + need.block;
  const int64_t machine = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  if (least > machine) {
    throw InputError(fmt::format("the case needs {} of memory, and this machine has {}",
                                 Megabytes(least), Megabytes(machine)));
  }
  if (budget.stated_ > 0 && least > budget.shared_) {
    throw InputError(fmt::format("the case needs --memory {} or more",
                                 Megabytes(budget.stated_ - budget.shared_ + least)));
  }
  const bool unbounded = budget.stated_ == 0 && !drawn;
  int64_t room = std::max<int64_t>(0, (unbounded ? machine : budget.shared_) - least);
  means.spare_bytes = std::min(room, need.spare);
  room -= means.spare_bytes;
  // If no second such case fits beside it, it may as well have the cores.
  const bool alone = 2 * (least + means.spare_bytes) > budget.shared_ || budget.jobs_ == 1;
  if (alone) means.threads = std::min(budget.cores_, 1 + room / need.block);
  bytes_ = std::min(budget.shared_, need.tensors + means.threads * need.block + means.spare_bytes);
  if (test.SecondRun()) means.spare_bytes /= 2;

  std::unique_lock lock(budget.mutex_);
  const int64_t ticket = budget.next_ticket_++;
  const auto may_start = [&] {
    return budget.serving_ == ticket && budget.taken_ + bytes_ <= budget.shared_;
  };
  if (!may_start()) {
    // The case that holds the memory cannot use what this job has freed.
    lock.unlock();
    worker::ReturnFreedMemory();
    lock.lock();
  }
  budget.freed_.wait(lock, may_start);
  ++budget.serving_;
  budget.taken_ += bytes_;
  budget.freed_.notify_all();
  lock.unlock();
  // Its largest tensors are mapped afresh, and cannot use what small cases have freed.
  if (bytes_ > kBlockBytes) worker::ReturnFreedMemory();
}

MemoryBudget::Grant::~Grant() {
  // Freed pages count until they are given back, and small cases would pin them in the heap.
  if (bytes_ > kBlockBytes) worker::ReturnFreedMemory();
  const std::lock_guard lock(budget_.mutex_);
  budget_.taken_ -= bytes_;
  budget_.freed_.notify_all();
}

}  // namespace opcert
