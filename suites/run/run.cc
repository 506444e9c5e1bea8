#include "suites/run/run.h"

#include <deque>
#include <set>
#include <utility>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/coverage/coverage.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/triage.h"
#include "suites/plan/constrain.h"
#include "suites/report/text.h"
#include "suites/run/memory_budget.h"
#include "suites/run/selection.h"
#include "suites/run/turns.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

// A batch should stay in the cache while every variant reads it.
constexpr int64_t kBatchElements = 1 << 15;
// A GPU is slow to switch between workers, so jobs that take turns send this much more at once.
constexpr int64_t kTurnBatches = 8;
// The cases sent in one term. A worker that has lost its turn runs no more than these out of turn.
constexpr size_t kTurnSlice = 16;
constexpr std::chrono::milliseconds kTurnTerm(20);
// The cases before one with this much work are settled first, in case it is never finished.
constexpr int64_t kLongWork = 1 << 22;
constexpr double kShrinkSeconds = 180;
// One step in shrinking a case that is judged by regions can take a minute.
constexpr double kLargeShrinkSeconds = 600;
constexpr double kLongestShrinkSeconds = 1e9;  // The clock holds little more.
constexpr size_t kMaxNamedUnchecked = 20;

struct Enough {};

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
        selection_(variants, options),
        corpus_(ListedSource(options.corpus)),
        budget_(options.memory, options.jobs, variants, options.cores),
        reports_(VariantReports(variants)) {
    int64_t offset = 0;
    for (const Source& source : suite.sources) {
      if (selection_.Admits(source)) {
        sources_.push_back({&source, 0, offset});
        rounds_ = std::max(rounds_, (source.count + source.block - 1) / source.block);
      }
      offset += source.count;
    }
    // One worker takes the corpus in order, since a failure may need the cases before it.
    corpus_.block = std::max<int64_t>(1, corpus_.count);
    corpus_.where = options.corpus_where;
    corpus_offset_ = offset;
  }

  void Run() {
    try {
      CheckCases();
    } catch (const OutOfTime&) {
      Note(fmt::format("stopped after {} s, as asked", options_.seconds));
    } catch (const Enough&) {
      Note("stopped " + stop_reason_);
    }
    CloseWorkers();
    std::unique_lock lock(mutex_);
    Investigation& investigation = Investigate();
    lock.unlock();
    if (options_.shrink) investigation.Shrink();
    if (unchecked_.empty()) return;
    throw InputError(fmt::format("{} case(s) could not be checked; the first is {}",
                                 unchecked_.size(), unchecked_.begin()->second));
  }

  // Fills in `report`, and holds back any job that is still running until it is delivered.
  void Deliver(const std::string& stop, Report& report) {
    const std::lock_guard lock(mutex_);
    report.complete = stop.empty();
    if (options_.waivers) report.waivers = options_.waivers->Uses();
    report.variants = reports_;
    report.failures = Investigate().Groups();
    for (const auto& [variant, group] : bad_closings_) report.failures.push_back(group);
    report.inconclusive = inconclusive_;
    std::ranges::sort(report.inconclusive, {}, &InconclusiveCase::index);
    std::ranges::copy(notes_, std::back_inserter(report.notes));
    std::ranges::move(Investigate().Notes(), std::back_inserter(report.notes));
    if (budget_.Jobs() < options_.jobs) {
      report.notes.push_back(fmt::format("--memory leaves room for {} job(s)", budget_.Jobs()));
    }
    if (sampled_ > 0) {
      report.notes.push_back(fmt::format(
          "{} check(s) were too large to judge in full: chosen regions were, and the rest was "
          "searched; `replay` says what a case covers",
          sampled_));
    }
    size_t named = 0;
    for (const auto& [index, why] : unchecked_) {
      if (named++ < kMaxNamedUnchecked) report.notes.push_back("not checked: " + why);
    }
    if (!report.complete) report.notes.push_back(stop);
    const bool gaps = options_.coverage_gaps && report.complete;
    report.coverage =
        coverage_.Finish({gaps ? kReferenceCases : 0, options_.shards > 1, budget_.Jobs()});
    report.seconds = SecondsSince(start_);
    if (options_.deliver) options_.deliver(report);
  }

 private:
  // Sources take turns, so that a run cut short has seen something of each.
  void CheckCases() {
    if (options_.skip_lacked_ops) {
      std::vector<const Source*> sources(sources_.size());
      std::ranges::transform(sources_, sources.begin(), &Task::source);
      std::ranges::move(selection_.SkipLackedOps(sources, budget_.Jobs()),
                        std::back_inserter(notes_));
    }
    total_ = selection_.Taken(corpus_);
    for (const Task& task : sources_) total_ += selection_.Taken(*task.source);
    const auto connect = [&] {
      const std::lock_guard lock(mutex_);
      return &links_.emplace_back(variants_.begin(), variants_.end());
    };
    if (corpus_.count > 0) RunBlock({&corpus_, 0, corpus_offset_}, *connect());
    ParallelFor(budget_.Jobs(), rounds_ * std::ssize(sources_), connect,
                [&](std::vector<WorkerLink>* links, int64_t i) {
                  Task task = sources_[i % sources_.size()];
                  task.first = i / std::ssize(sources_) * task.source->block;
                  if (task.first < task.source->count) RunBlock(task, *links);
                });
  }

  void CloseWorkers() {
    ParallelFor(options_.jobs, std::ssize(links_), [&](int64_t job) {
      for (size_t v = 0; v < variants_.size(); ++v) {
        WorkerLink& link = links_[job][v];
        if (std::optional<Outcome> outcome = CheckClosing(link)) RecordClosing(v, link, *outcome);
      }
    });
  }

  // It counts as one more check, however many of the variant's workers die so.
  void RecordClosing(size_t v, const WorkerLink& link, Outcome& outcome) {
    const std::lock_guard lock(mutex_);
    if (!closed_badly_.insert(v).second) return;
    const auto& [index, test] = last_asked_.at(&link);
    if (options_.waivers) options_.waivers->Review(test, variants_[v], outcome);
    Count(test, outcome, reports_[v]);
    if (options_.closed_badly) options_.closed_badly(index, v, outcome);
    if (!outcome.Failed()) return;
    bad_closings_[v] = Explain(Trial(test), variants_[v], outcome, {}, options_.program);
  }

  // Call with the mutex held, once no more cases will be recorded.
  Investigation& Investigate() {
    if (investigation_) return *investigation_;
    TriageOptions triage = {
        .jobs = shrink_jobs_, .program = options_.program, .waivers = options_.waivers};
    double seconds = options_.shrink_seconds > 0 ? options_.shrink_seconds : options_.seconds;
    const bool as_the_run = options_.shrink_seconds <= 0 && options_.seconds > 0;
    if (seconds <= 0) seconds = large_failure_ ? kLargeShrinkSeconds : kShrinkSeconds;
    triage.limit = as_the_run ? "--time" : fmt::format("the {} s of --shrink-time", seconds);
    const std::chrono::duration<double> time(std::min(seconds, kLongestShrinkSeconds));
    triage.deadline = Clock::now() + std::chrono::duration_cast<Clock::duration>(time);
    return investigation_.emplace(std::move(failures_), std::move(triage));
  }

  void HeedStop(const Task& task) const {
    if (WasInterrupted()) throw Interrupted();
    if (stopping_) throw Enough();
    const bool timed = options_.seconds > 0 && task.source != &corpus_;
    if (timed && SecondsSince(start_) > options_.seconds) throw OutOfTime();
  }

  void Note(std::string note) {
    const std::lock_guard lock(mutex_);
    notes_.push_back(std::move(note));
  }

  // What is wrong with one case, such as its golden values or its size, costs only that case.
  template <class Step>
  void Attempt(int64_t index, const Case& test, const Step& step) {
    try {
      step();
    } catch (const Interrupted&) {
      throw;
    } catch (const BackendUnavailable&) {
      throw;
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      unchecked_[index] = Abridged(CaseLine(test)) + ": " + Abridged(ErrorText(error));
    }
  }

  struct Pending {
    std::unique_ptr<MemoryBudget::Grant> grant;  // Of a larger case, which is then the only one.
    std::list<Trial> trials;
    std::vector<int64_t> positions;
    Batch batch;
    int64_t elements = 0;
  };

  bool Selected(const Task& task, int64_t position) const {
    // Shards may see different corpora, so they cannot share one out.
    if (task.source == &corpus_) return options_.shard == 1;
    return selection_.Has(*task.source, position, task.offset + position);
  }

  void RunBlock(const Task& task, std::vector<WorkerLink>& links) {
    HeedStop(task);
    const int64_t size = std::min(task.source->block, task.source->count - task.first);
    int64_t needed = size;
    while (needed > 0 && !Selected(task, task.first + needed - 1)) --needed;
    std::vector<Case> cases;
    if (needed > 0) cases = task.source->cases(task.first, needed);
    Pending pending;
    for (int64_t i = 0; i < needed; ++i) {
      const int64_t position = task.first + i;
      if (!Selected(task, position) || !selection_.Admits(cases[i]) ||
          !task.source->where.Admit(cases[i]) || Recall(task, position, cases[i])) {
        continue;
      }
      // A batch goes to a variant whole or not at all.
      const auto ends_a_sweep = [&](const Variant& variant) {
        return selection_.Takes(variant, *task.source, pending.positions[0]) !=
               selection_.Takes(variant, *task.source, position);
      };
      const Signature signature = cases[i].Describe();
      if (!pending.trials.empty() &&
          (signature.work > kLongWork || !IsSmall(signature) ||
           std::any_of(variants_.begin(), variants_.end(), ends_a_sweep))) {
        Flush(task, links, pending);
      }
      if (pending.trials.empty()) HeedStop(task);
      Attempt(task.offset + position, cases[i], [&] {
        std::unique_ptr<MemoryBudget::Grant> grant;
        if (!IsSmall(signature)) {
          grant = std::make_unique<MemoryBudget::Grant>(budget_, cases[i], task.source->generated);
        }
        std::list<Trial> made;
        const Trial& trial = made.emplace_back(cases[i], grant ? grant->means : Means());
        pending.batch.Add(trial);
        pending.positions.push_back(position);
        pending.elements += trial.Elements();
        pending.trials.splice(pending.trials.end(), made);
        pending.grant = std::move(grant);
      });
      const int64_t batches = options_.take_turns ? kTurnBatches : 1;
      if (pending.grant || pending.batch.Size() == batches * options_.batch_cases ||
          pending.elements > batches * kBatchElements) {
        Flush(task, links, pending);
      }
    }
    if (!pending.trials.empty()) Flush(task, links, pending);
    const std::lock_guard lock(mutex_);
    done_ += std::clamp<int64_t>(selection_.Taken(*task.source) - task.first, 0, size);
    Progress();
  }

  bool Recall(const Task& task, int64_t position, const Case& test) {
    if (!options_.recall) return false;
    const std::lock_guard lock(mutex_);
    std::optional<Outcomes> outcomes = options_.recall(task.offset + position);
    if (!outcomes) return false;
    Review(test, *outcomes);
    Cover(test, *outcomes);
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
    try {
      for (size_t v = 0; v < variants_.size(); ++v) {
        if (selection_.Takes(variants_[v], *task.source, pending.positions[0])) {
          Ask(task, v, links[v], pending, outcomes);
        }
      }
    } catch (...) {
      Keep(task, pending, outcomes);
      throw;
    }
    Keep(task, pending, outcomes);
    std::exchange(pending, {});
  }

  // The answers that came before a variant was lost are judged too: one may be why.
  void Ask(const Task& task, size_t v, WorkerLink& link, Pending& pending,
           std::vector<Outcomes>& outcomes) {
    {
      const std::lock_guard lock(mutex_);
      last_asked_.insert_or_assign(
          &link, std::pair(task.offset + pending.positions.back(), pending.trials.back().test));
    }
    std::vector<Answer> answers;
    std::exception_ptr stop;
    try {
      // Making a larger case while it runs would keep the others waiting.
      const bool in_turn = options_.take_turns && !pending.grant;
      const size_t size = pending.batch.Size();
      Turns::Holder turn(turns_);
      while (answers.size() < size) {
        if (in_turn) turn.Take();
        link.Run(pending.batch, in_turn ? std::min(size, answers.size() + kTurnSlice) : size,
                 answers);
      }
    } catch (...) {
      stop = std::current_exception();
    }
    auto trial = pending.trials.begin();
    bool spoiled = false;
    for (size_t i = 0; i < answers.size(); ++i, ++trial) {
      Attempt(task.offset + pending.positions[i], trial->test, [&] {
        Outcome& outcome = outcomes[i][v].emplace(Settle(*trial, answers[i], link));
        if (!options_.waivers || !outcome.Failed() || stop) return;
        // A known bug must not be blamed on the cases that follow it.
        if (spoiled && !options_.waivers->Excuse(trial->test, variants_[v], outcome)) {
          outcome = Settle(*trial, link.Run(*trial), link);
        }
        if (!options_.waivers->MaySpoil(trial->test, variants_[v], outcome)) return;
        link.Close();
        spoiled = true;
      });
    }
    if (!stop) return;
    Note(fmt::format("{} had yet to answer {}", variants_[v].Label(),
                     Abridged(CaseLine(trial->test))));
    std::rethrow_exception(stop);
  }

  Outcome Settle(Trial& trial, const Answer& answer, WorkerLink& link) const {
    Outcome outcome = Judge(trial, link.Target().claims, answer);
    ConfirmStatistic(trial, link, outcome);
    if (options_.keep_declarations) {
      for (const worker::StepResult& step : answer.reply.steps) {
        outcome.declarations.push_back(step.declarations);
      }
    }
    if (options_.follow_up) options_.follow_up(trial, link, outcome);
    return outcome;
  }

  void Keep(const Task& task, const Pending& pending, std::vector<Outcomes>& outcomes) {
    size_t i = 0;
    for (const Trial& trial : pending.trials) Cover(trial.test, outcomes[i++]);
    const std::lock_guard lock(mutex_);
    i = 0;
    for (const Trial& trial : pending.trials) {
      const int64_t position = pending.positions[i];
      Outcomes& of_case = outcomes[i++];
      Review(trial.test, of_case);
      Record(task, position, trial.test, of_case);
      bool finished = true;
      for (size_t v = 0; v < variants_.size(); ++v) {
        finished =
            finished && (of_case[v] || !selection_.Takes(variants_[v], *task.source, position));
      }
      if (finished && options_.observe)
        options_.observe(task.offset + position, trial.test, of_case);
    }
    Progress();
  }

  void Record(const Task& task, int64_t position, const Case& test, const Outcomes& outcomes) {
    if (!task.source->generated) {
      NameIfInconclusive(task.offset + position, test, variants_, outcomes, inconclusive_);
    }
    for (size_t v = 0; v < variants_.size(); ++v) {
      if (!outcomes[v]) continue;
      Count(test, *outcomes[v], reports_[v]);
      counts_.Add(outcomes[v]->verdict);
      sampled_ += !outcomes[v]->covered.empty();
      if (!outcomes[v]->Failed()) continue;
      shrink_jobs_ = std::min(shrink_jobs_, budget_.JobsFor(test));
      large_failure_ = large_failure_ || !test.Describe().FitsWhole();
      if (options_.reason_to_stop && !stopping_) {
        stop_reason_ = options_.reason_to_stop(*outcomes[v]);
        stopping_ = !stop_reason_.empty();
      }
      failures_.push_back({task.offset + position, task.source, position, &variants_[v], test.kind,
                           outcomes[v]->witness.empty() ? CaseLine(test) : outcomes[v]->witness,
                           outcomes[v]->kind, outcomes[v]->message, outcomes[v]->symptom,
                           outcomes[v]->wrong_outputs, outcomes[v]->error});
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
    const double done =
        static_cast<double>(done_) / static_cast<double>(std::max<int64_t>(1, total_));
    options_.progress(std::min(1.0, std::max(done, time_used)), counts_);
  }

  const std::vector<Variant>& variants_;
  const RunOptions& options_;
  CaseSelection selection_;
  const Clock::time_point start_ = Clock::now();
  Source corpus_;
  int64_t corpus_offset_ = 0;
  std::vector<Task> sources_;
  int64_t rounds_ = 0;
  int64_t total_ = 0;

  std::atomic<bool> stopping_ = false;
  CoverageRecorder coverage_;
  MemoryBudget budget_;
  Turns turns_{kTurnTerm};

  std::mutex mutex_;  // For everything below, and the hooks.
  int64_t done_ = 0;
  Counts counts_;
  std::string stop_reason_;
  int64_t sampled_ = 0;  // Checks that judged only some regions in full.
  int64_t shrink_jobs_ = budget_.Jobs();
  bool large_failure_ = false;
  std::vector<VariantReport> reports_;
  std::vector<FailedCheck> failures_;
  std::vector<InconclusiveCase> inconclusive_;
  std::map<int64_t, std::string> unchecked_;  // By index: the case, and why.
  std::vector<std::string> notes_;
  std::deque<std::vector<WorkerLink>> links_;  // Each is used by one job alone.
  std::map<const WorkerLink*, std::pair<int64_t, Case>> last_asked_;
  std::set<size_t> closed_badly_;
  std::map<size_t, FailureGroup> bad_closings_;  // By variant, unless waived.
  std::optional<Investigation> investigation_;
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

RunResult RunSuite(const Suite& stated, const std::vector<Variant>& variants,
                   const RunOptions& options) {
  const Suite suite = FitToVariants(stated, variants, {.ops = options.ops});
  RunResult result;
  Report& report = result.report;
  report = {.suite = suite.name,
            .seed = options.seed,
            .shard = options.shard,
            .shards = options.shards,
            .strict = options.strict,
            .notes = suite.notes,
            .constraints = suite.constraints};
  for (const Variant& variant : variants) {
    const Constraints& where = variant.claims.where;
    if (!where.Empty()) report.constraints[variant.Label()] = where.Text();
  }
  if (!options.full_sweeps) NoteShortSweeps(suite, variants, report);
  Runner runner(suite, variants, options);
  WorkThenDeliver([&] { runner.Run(); },
                  [&](const std::string& stop) { runner.Deliver(stop, report); });
  return result;
}

}  // namespace opcert
