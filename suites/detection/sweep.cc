#include "suites/detection/sweep.h"

#include <atomic>

#include "generators/case/case_line.h"
#include "suites/runner/judge.h"
#include "suites/runner/parallel.h"

namespace opcert::detection {
namespace {

constexpr int64_t kBatchElements = 1 << 15;

struct Runner {
  WorkerLink link;
  // The variant's earliest failure in any source so far.
  std::atomic<int64_t>* earliest;
  std::vector<FailedCheck> failures;
};

void RunBatch(const Source& source, int64_t first, std::list<Trial>& trials, const Batch& batch,
              Runner& runner) {
  const Variant& variant = runner.link.Target();
  const std::vector<Answer> answers = runner.link.Run(batch);
  int64_t position = first;
  for (Trial& trial : trials) {
    Outcome outcome = Judge(trial, variant.claims, answers[position - first]);
    ConfirmStatistic(trial, runner.link, outcome);
    if (outcome.Failed()) {
      if (position < *runner.earliest) *runner.earliest = position;
      runner.failures.push_back({position, &source, position, &variant, source.kind,
                                 CaseLine(trial.test), outcome.kind, outcome.message,
                                 outcome.symptom, outcome.wrong_outputs, outcome.error});
    }
    ++position;
  }
}

// Up to the case `end`.
void RunSource(const Source& source, int64_t end, bool first_only, std::vector<Runner>& runners) {
  int64_t start = 0;
  const auto running = [&](const Runner& runner) {
    return !first_only || start < *runner.earliest;
  };
  for (int64_t first = 0; first < end; first += source.block) {
    start = first;
    if (std::none_of(runners.begin(), runners.end(), running)) return;
    const std::vector<Case> cases = source.cases(first, std::min(source.block, end - first));
    for (int64_t next = 0; next < std::ssize(cases);) {
      start = first + next;
      if (std::none_of(runners.begin(), runners.end(), running)) return;
      std::list<Trial> trials;
      Batch batch;
      for (int64_t elements = 0; elements < kBatchElements && next < std::ssize(cases); ++next) {
        batch.Add(trials.emplace_back(cases[next]));
        elements += trials.back().Elements() + 512;
      }
      for (Runner& runner : runners) {
        if (running(runner)) RunBatch(source, start, trials, batch, runner);
      }
    }
  }
}

}  // namespace

std::string Info(const Variant& variant, std::string_view name) {
  for (const worker::Setting& setting : variant.declarations) {
    if (setting.name == "info." + std::string(name)) return setting.value;
  }
  return "";
}

bool Concerns(const Variant& variant, std::string_view op) {
  return (" " + Info(variant, "ops") + " ").find(fmt::format(" {} ", op)) != std::string::npos;
}

std::vector<const Variant*> Pointers(const std::vector<Variant>& variants) {
  std::vector<const Variant*> pointers(variants.size());
  for (size_t i = 0; i < variants.size(); ++i) pointers[i] = &variants[i];
  return pointers;
}

std::vector<std::vector<FailedCheck>> Failures(const Suite& suite,
                                               const std::vector<const Variant*>& variants,
                                               bool first_only, int64_t jobs) {
  std::vector<std::vector<FailedCheck>> failures(variants.size());
  std::vector<std::atomic<int64_t>> earliest(variants.size());
  for (std::atomic<int64_t>& position : earliest) position = INT64_MAX;
  std::mutex mutex;
  int64_t searched = 0;
  const auto search = [&](int64_t s, int64_t depth) {
    // The short sources of special values come last, and end most searches that need them.
    const Source& source = suite.sources[suite.sources.size() - 1 - s];
    if (source.count <= searched) return;
    std::vector<Runner> runners;
    std::vector<size_t> owners;
    for (size_t v = 0; v < variants.size() && source.generated; ++v) {
      if (!Concerns(*variants[v], source.kind->op->name)) continue;
      if (!source.IsFor(variants[v]->claims) || earliest[v] < searched) continue;
      runners.push_back({WorkerLink(*variants[v]), &earliest[v]});
      owners.push_back(v);
    }
    RunSource(source, std::min(source.count, depth), first_only, runners);
    const std::lock_guard lock(mutex);
    for (size_t r = 0; r < runners.size(); ++r) {
      std::vector<FailedCheck>& all = failures[owners[r]];
      all.insert(all.end(), runners[r].failures.begin(), runners[r].failures.end());
    }
  };
  // Most faults show in the first cases of some source, which spares them the rest of all others.
  for (const int64_t depth : first_only ? Shape{16, 250, INT64_MAX} : Shape{INT64_MAX}) {
    ParallelFor(jobs, std::ssize(suite.sources), [&](int64_t s) { search(s, depth); });
    searched = depth;
  }
  return failures;
}

int64_t Median(std::vector<int64_t> values) {
  std::sort(values.begin(), values.end());
  return values.empty() ? 0 : values[values.size() / 2];
}

std::string Share(int64_t part, int64_t whole) {
  return fmt::format("{} of {} ({}%)", part, whole, whole ? 100 * part / whole : 0);
}

}  // namespace opcert::detection
