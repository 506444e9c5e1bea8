#include "suites/runner/run.h"

#include "generators/case_line.h"
#include "generators/data/random.h"
#include "reference/input_error.h"
#include "suites/runner/coverage.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"
#include "suites/runner/triage.h"

namespace opcert {
namespace {

// A batch ends at whichever comes first. It should stay in the cache while every variant reads it.
constexpr size_t kBatchCases = 32;
constexpr int64_t kBatchElements = 1 << 15;
constexpr size_t kMaxReasons = 100;

bool Admits(const std::vector<std::string>& filter, std::string_view name) {
  return filter.empty() || std::find(filter.begin(), filter.end(), name) != filter.end();
}

// One block of one source.
struct Task {
  const Source* source;
  int64_t first;   // In the source.
  int64_t offset;  // The suite's number for the source's first case.
};

class Runner {
 public:
  Runner(const Suite& suite, const std::vector<Variant>& variants, const RunOptions& options)
      : variants_(variants),
        options_(options),
        corpus_(ListedSource(options.corpus)),
        reports_(VariantReports(variants)) {
    int64_t offset = 0;
    for (const Source& source : suite.sources) {
      if (!source.kind || Admits(options.ops, source.kind->op->name)) {
        sources_.push_back({&source, 0, offset});
        rounds_ = std::max(rounds_, (source.count + source.block - 1) / source.block);
        total_ += source.count;
      }
      offset += source.count;
    }
    // One worker takes the corpus in order, since a failure may need the cases before it.
    corpus_.block = std::max<int64_t>(1, corpus_.count);
    corpus_offset_ = offset;
    total_ += corpus_.count;
  }

  // Sources take turns, so that a run cut short has seen something of each.
  void Run() {
    const auto connect = [&] {
      return std::vector<WorkerLink>(variants_.begin(), variants_.end());
    };
    if (corpus_.count > 0) {
      std::vector<WorkerLink> links = connect();
      RunBlock({&corpus_, 0, corpus_offset_}, links);
    }
    ParallelFor(options_.jobs, rounds_ * std::ssize(sources_), connect,
                [&](std::vector<WorkerLink>& links, int64_t i) {
                  Task task = sources_[i % sources_.size()];
                  task.first = i / std::ssize(sources_) * task.source->block;
                  if (task.first >= task.source->count) return;
                  if (options_.seconds > 0 && SecondsSince(start_) > options_.seconds) {
                    throw OutOfTime();
                  }
                  RunBlock(task, links);
                });
  }

  struct OutOfTime : std::exception {};

  std::vector<VariantReport>& Reports() { return reports_; }
  std::vector<FailedCheck>& Failures() { return failures_; }
  CoverageRecorder& Covered() { return coverage_; }

 private:
  struct Pending {
    std::list<Trial> trials;
    std::vector<int64_t> positions;
    Batch batch;
    int64_t elements = 0;
  };

  bool Takes(const Variant& variant, const Source& source, int64_t position) const {
    return !source.generated || options_.full_sweeps ||
           static_cast<double>(position) * 100 <
               static_cast<double>(source.count) * variant.claims.sweep_percent;
  }

  bool Selected(const Task& task, int64_t position) const {
    const Source& source = *task.source;
    // Shards may see different corpora, so they cannot share one out.
    if (&source == &corpus_) return options_.shard == 1;
    const int64_t index = task.offset + position;
    const bool sampled = options_.sample > 0 && !source.generated;
    return index % options_.shards == options_.shard - 1 &&
           (!sampled ||
            Spread(Mix(Mix(options_.seed) + index), 1, source.count) <= options_.sample) &&
           std::any_of(variants_.begin(), variants_.end(),
                       [&](const Variant& variant) { return Takes(variant, source, position); });
  }

  void RunBlock(const Task& task, std::vector<WorkerLink>& links) {
    const int64_t size = std::min(task.source->block, task.source->count - task.first);
    int64_t needed = size;
    while (needed > 0 && !Selected(task, task.first + needed - 1)) --needed;
    std::vector<Case> cases;
    if (needed > 0) cases = task.source->cases(task.first, needed);
    Pending pending;
    for (int64_t i = 0; i < needed; ++i) {
      const int64_t position = task.first + i;
      if (!Selected(task, position) || !Admits(options_.ops, cases[i].Definition().name) ||
          !Admits(options_.types, cases[i].params.Word("type")) ||
          Recall(task, position, cases[i])) {
        continue;
      }
      // A batch goes to a variant whole or not at all.
      const auto ends_a_sweep = [&](const Variant& variant) {
        return Takes(variant, *task.source, pending.positions[0]) !=
               Takes(variant, *task.source, position);
      };
      if (!pending.trials.empty() &&
          std::any_of(variants_.begin(), variants_.end(), ends_a_sweep)) {
        Flush(task, links, pending);
      }
      const Trial& trial =
          pending.trials.emplace_back(std::move(cases[i]), !task.source->generated);
      pending.positions.push_back(position);
      pending.batch.Add(trial);
      pending.elements += trial.Elements();
      if (pending.batch.Size() == kBatchCases || pending.elements > kBatchElements) {
        Flush(task, links, pending);
      }
    }
    if (!pending.trials.empty()) Flush(task, links, pending);
    const std::lock_guard lock(mutex_);
    done_ += size;
    Progress();
  }

  bool Recall(const Task& task, int64_t position, const Case& test) {
    if (!options_.recall) return false;
    const std::lock_guard lock(mutex_);
    std::optional<Outcomes> outcomes = options_.recall(task.offset + position);
    if (!outcomes) return false;
    Review(test, *outcomes);
    Record(task, position, test, *outcomes);
    return true;
  }

  void Review(const Case& test, Outcomes& outcomes) const {
    for (size_t v = 0; v < variants_.size() && options_.waivers; ++v) {
      if (outcomes[v]) options_.waivers->Review(test, variants_[v], *outcomes[v]);
    }
  }

  void Flush(const Task& task, std::vector<WorkerLink>& links, Pending& pending) {
    std::vector<Outcomes> outcomes(pending.trials.size(), Outcomes(variants_.size()));
    for (size_t v = 0; v < variants_.size(); ++v) {
      if (!Takes(variants_[v], *task.source, pending.positions[0])) continue;
      const std::vector<Answer> answers = links[v].Run(pending.batch);
      size_t i = 0;
      for (Trial& trial : pending.trials) {
        outcomes[i][v] = Judge(trial, variants_[v].claims, answers[i]);
        ConfirmStatistic(trial, links[v], *outcomes[i][v]);
        if (options_.keep_declarations) {
          for (const worker::StepResult& step : answers[i].reply.steps) {
            outcomes[i][v]->declarations.push_back(step.declarations);
          }
        }
        ++i;
      }
    }
    {
      const std::lock_guard lock(mutex_);
      size_t i = 0;
      for (const Trial& trial : pending.trials) {
        Review(trial.test, outcomes[i]);
        const int64_t position = pending.positions[i];
        if (options_.observe) options_.observe(task.offset + position, trial.test, outcomes[i]);
        Record(task, position, trial.test, outcomes[i++]);
      }
      Progress();
    }
    pending = {};
  }

  void Record(const Task& task, int64_t position, const Case& test, const Outcomes& outcomes) {
    Cover(test, outcomes);
    for (size_t v = 0; v < variants_.size(); ++v) {
      if (!outcomes[v]) continue;
      Count(test, *outcomes[v], reports_[v]);
      counts_.Add(outcomes[v]->verdict);
      if (!outcomes[v]->Failed()) continue;
      failures_.push_back({task.offset + position, task.source, position, &variants_[v], test.kind,
                           CaseLine(test), outcomes[v]->kind, outcomes[v]->message,
                           outcomes[v]->symptom});
    }
  }

  void Cover(const Case& test, const Outcomes& outcomes) {
    std::vector<CoverageRecorder::Check> checks;
    for (size_t v = 0; v < variants_.size(); ++v) {
      const std::optional<Outcome>& outcome = outcomes[v];
      if (outcome && outcome->verdict != Verdict::kUnsupported &&
          outcome->verdict != Verdict::kInconclusive) {
        checks.push_back({variants_[v].backend, outcome->implementation});
      }
    }
    coverage_.Add(test, checks);
  }

  void Progress() const {
    if (!options_.progress) return;
    const double time_used = options_.seconds > 0 ? SecondsSince(start_) / options_.seconds : 0;
    const double done = static_cast<double>(done_) / static_cast<double>(total_);
    options_.progress(std::min(1.0, std::max(done, time_used)), counts_);
  }

  const std::vector<Variant>& variants_;
  const RunOptions& options_;
  const Clock::time_point start_ = Clock::now();
  Source corpus_;
  int64_t corpus_offset_ = 0;
  std::vector<Task> sources_;
  int64_t rounds_ = 0;
  int64_t total_ = 0;

  std::mutex mutex_;  // For everything below, and the hooks.
  int64_t done_ = 0;
  Counts counts_;
  std::vector<VariantReport> reports_;
  std::vector<FailedCheck> failures_;
  CoverageRecorder coverage_;
};

void NoteShortSweeps(const Suite& suite, const std::vector<Variant>& variants, Report& report) {
  const auto generated = [](const Source& source) { return source.generated; };
  if (std::none_of(suite.sources.begin(), suite.sources.end(), generated)) return;
  for (const Variant& variant : variants) {
    if (variant.claims.sweep_percent == 100) continue;
    report.notes.push_back(
        fmt::format("{} asks for the first {}% of each sweep; --cases overrides it",
                    variant.Label(), variant.claims.sweep_percent));
  }
}

}  // namespace

std::vector<VariantReport> VariantReports(const std::vector<Variant>& variants) {
  std::vector<VariantReport> reports;
  for (const Variant& variant : variants) {
    VariantReport& report = reports.emplace_back(VariantReport{variant.backend, variant.name});
    for (const auto& [name, value] : variant.declarations) report.declarations[name] = value;
  }
  return reports;
}

void Count(const Case& test, const Outcome& outcome, VariantReport& report) {
  Cell& cell = report.CellFor(test.Definition().name, test.params.Word("type"));
  cell.counts.Add(outcome.verdict);
  cell.tolerance_used = std::max(cell.tolerance_used, outcome.tolerance_used);
  if (outcome.verdict != Verdict::kUnsupported) return;
  auto& reasons = report.unsupported_reasons;
  ++reasons[reasons.size() < kMaxReasons || reasons.contains(outcome.message) ? outcome.message
                                                                              : "other reasons"];
}

RunResult RunSuite(const Suite& suite, const std::vector<Variant>& variants,
                   const RunOptions& options) {
  const Clock::time_point start = Clock::now();
  RunResult result;
  Report& report = result.report;
  report = {.suite = suite.name,
            .seed = options.seed,
            .shard = options.shard,
            .shards = options.shards,
            .notes = suite.notes};
  if (!options.full_sweeps) NoteShortSweeps(suite, variants, report);
  Runner runner(suite, variants, options);
  try {
    runner.Run();
  } catch (const Runner::OutOfTime&) {
    report.notes.push_back(fmt::format("stopped after {} s, as asked", options.seconds));
  } catch (const Interrupted&) {
    report.complete = false;
    report.notes.emplace_back("interrupted; failures are not shrunk");
  } catch (const BackendUnavailable& error) {
    report.complete = false;
    report.notes.emplace_back(error.what());
    result.lost_backend = error.what();
  }
  if (options.waivers) report.waivers = options.waivers->Uses();
  report.variants = std::move(runner.Reports());
  report.failures =
      Triage(std::move(runner.Failures()),
             {options.jobs, options.shrink && report.complete, options.program, options.waivers});
  const bool gaps = options.coverage_gaps && report.complete;
  report.coverage =
      runner.Covered().Finish({gaps ? kReferenceCases : 0, options.shards > 1, options.jobs});
  report.seconds = SecondsSince(start);
  return result;
}

}  // namespace opcert
