#include "suites/diagnose/precision.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <functional>
#include <iterator>
#include <list>
#include <map>
#include <optional>

#include "generators/case/case_line.h"
#include "generators/data/random.h"
#include "reference/input_error.h"
#include "reference/judge/oracle_check.h"
#include "suites/diagnose/loosening.h"
#include "suites/runner/interrupt.h"

namespace opcert {
namespace {

constexpr size_t kLargestSet = 3;
constexpr int kAttempts = 3;
// Past this rank, that a set blinds a case is no news: a loose enough one blinds any.
constexpr int kLoosestHint = 4;
// A loosening is left out if it changes the tolerance of none of the first so many failures.
constexpr size_t kTellingFailures = 5;
// Under a drastic loosening, most cases that it cures must use this share of their tolerance.
constexpr double kLeastUsed = 0.05;
// In units of Cost: for a whole search, and for all the cases that only serve to refute.
constexpr double kSearchBudget = 4e9;
constexpr double kRelatedBudget = 1e7;
constexpr const char* kTooLarge = "not determined, since the case is too large";

// Of judging a case once: about its multiply-adds.
double Cost(const Signature& signature) {
  return static_cast<double>(5000 + signature.work + 10 * signature.InputElements() +
                             200 * signature.OutputElements());
}

bool IsMismatch(const Outcome& outcome) {
  return outcome.Failed() && outcome.kind == FailureKind::kMismatch;
}

// What a backend answered to one case.
struct Sample {
  std::function<Outcome(const worker::Settings& further, Evidence* evidence)> judge;
  std::vector<Stage*> stages;
  bool failed = true;  // Under what the backend declares.
};

Sample SampleOf(Trial& trial, const Claims& claims, Answer answer, bool failed) {
  Sample sample{.failed = failed};
  for (Stage& stage : trial.stages) sample.stages.push_back(&stage);
  sample.judge = [&trial, &claims, given = std::move(answer)](const worker::Settings& further,
                                                              Evidence* evidence) {
    Answer loosened = given;
    for (worker::StepResult& step : loosened.reply.steps) {
      std::ranges::copy(further, std::back_inserter(step.declarations));
    }
    return Judge(trial, claims, loosened, evidence);
  };
  return sample;
}

struct Judgement {
  Verdict verdict;
  uint64_t digest = 0;  // Of the tolerance.
  double used = 0;      // Of the tolerance too.
};

Judgement JudgeUnder(const worker::Settings& further, const Sample& sample) {
  const WithoutOracleCheck searching;
  try {
    Evidence evidence;
    const Outcome outcome = sample.judge(further, &evidence);
    uint64_t digest = Hash(outcome.message);
    for (const Interval& allowed : evidence.tolerance->allowed) {
      digest = Mix(digest + std::bit_cast<uint64_t>(allowed.low)) +
               std::bit_cast<uint64_t>(allowed.high);
    }
    return {outcome.verdict, digest, outcome.tolerance_used};
  } catch (const InputError&) {
    // The case has golden values, and they rule this arithmetic out.
    return {Verdict::kFail};
  }
}

// Indices of loosenings.
using Set = std::vector<size_t>;

struct OutOfBudget : std::exception {};

class Search {
 public:
  // The first `named` samples must pass conclusively. The others must not fail.
  Search(std::vector<Sample> samples, size_t named, ElementType type,
         Clock::time_point deadline = Clock::time_point::max())
      : samples_(std::move(samples)),
        named_(named),
        loosenings_(Loosenings(type)),
        deadline_(deadline) {
    for (size_t i = 0; i < samples_.size(); ++i) order_.push_back(i);
    std::stable_partition(order_.begin(), order_.end(),
                          [&](size_t i) { return samples_[i].failed; });
    for (const size_t i : order_) {
      if (samples_[i].failed && telling_.size() < kTellingFailures) telling_.push_back(i);
    }
  }

  Precision Run() {
    try {
      if (const std::optional<Set> found = Find()) {
        const std::vector<std::string> words = Words(*found);
        return {fmt::format("passes with {}{}{}", fmt::join(words, " "),
                            Drastic(*found) ? ", which is so coarse that it may hide a bug" : "",
                            samples_.size() == 1 ? " (only this case was tried)" : ""),
                words};
      }
    } catch (const OutOfBudget&) {
      return {kTooLarge};
    }
    std::string finding = "no declaration explains it";
    if (blinding_) {
      finding += fmt::format(", though with {} the case is inconclusive and none fails",
                             fmt::join(Words(*blinding_), " "));
    }
    return {finding + (skipped_sets_ ? " (the case is too large to try every set)" : "")};
  }

 private:
  std::optional<Set> Find() {
    std::vector<Set> sets = {{}};
    // Sets are tried in the order of their ranks, so a loosening is looked at only when its own
    // rank comes up. On a large case, that spares most of them.
    const int last_rank = loosenings_.back().rank * static_cast<int>(kLargestSet);
    size_t next = 0;
    for (int rank = 1; rank <= last_rank; ++rank) {
      for (; next < loosenings_.size() && loosenings_[next].rank == rank; ++next) {
        if (Matters(next)) Extend(sets, next);
      }
      for (const Set& set : sets) {
        if (Rank(set) != rank) continue;
        // Half of the budget is kept for single declarations.
        if (set.size() > 1 && 2 * spent_ > kSearchBudget) {
          skipped_sets_ = true;
        } else if (Explains(set)) {
          return set;
        }
      }
    }
    return std::nullopt;
  }

  bool Matters(size_t loosening) {
    return std::ranges::any_of(
        telling_, [&](size_t i) { return Judged(i, {loosening}).digest != Judged(i, {}).digest; });
  }

  // Keeps the smaller sets first.
  void Extend(std::vector<Set>& sets, size_t loosening) const {
    const auto rival = [&](size_t other) {
      const Loosening& a = loosenings_[other];
      const Loosening& b = loosenings_[loosening];
      return a.alone || b.alone || a.settings[0].name == b.settings[0].name;
    };
    for (size_t i = 0, count = sets.size(); i < count; ++i) {
      if (sets[i].size() == kLargestSet || std::ranges::any_of(sets[i], rival)) continue;
      Set larger = sets[i];
      larger.push_back(loosening);
      sets.push_back(std::move(larger));
    }
    std::ranges::stable_sort(sets, {}, &Set::size);
  }

  bool Explains(const Set& set) {
    bool conclusive = true;
    int64_t cured = 0;
    int64_t far_inside = 0;
    for (auto at = order_.begin(); at != order_.end(); ++at) {
      const auto [verdict, digest, used] = Judged(*at, set);
      if (verdict == Verdict::kFail) {
        // What refutes one set is likely to refute the next.
        std::rotate(order_.begin(), at, at + 1);
        return false;
      }
      conclusive = conclusive && (*at >= named_ || verdict == Verdict::kPass);
      if (!samples_[*at].failed || verdict != Verdict::kPass) continue;
      ++cured;
      far_inside += used < kLeastUsed;
    }
    if (Drastic(set) && 2 * far_inside > cured) return false;
    if (!conclusive && cured > 0 && !blinding_ && Rank(set) <= kLoosestHint) blinding_ = set;
    return conclusive;
  }

  Judgement Judged(size_t index, const Set& set) {
    if (const auto known = judged_.find({index, set}); known != judged_.end()) return known->second;
    if (WasInterrupted()) throw Interrupted();
    if (Clock::now() > deadline_) throw OutOfTime();
    const Sample& sample = samples_[index];
    for (const Stage* stage : sample.stages) spent_ += Cost(stage->signature);
    if (spent_ > kSearchBudget) throw OutOfBudget();
    const Judgement judgement = JudgeUnder(Settings(set), sample);
    for (Stage* stage : sample.stages) stage->ForgetAllowances();
    return judged_[{index, set}] = judgement;
  }

  bool Drastic(const Set& set) const {
    return std::ranges::any_of(set, [&](size_t i) { return loosenings_[i].drastic; });
  }

  int Rank(const Set& set) const {
    int rank = 0;
    for (const size_t i : set) rank += loosenings_[i].rank;
    return rank;
  }

  worker::Settings Settings(const Set& set) const {
    worker::Settings settings;
    for (const size_t i : set)
      std::ranges::copy(loosenings_[i].settings, std::back_inserter(settings));
    return settings;
  }

  std::vector<std::string> Words(const Set& set) const {
    std::vector<std::string> words;
    for (const auto& [name, value] : Settings(set))
      words.push_back(fmt::format("{}={}", name, value));
    return words;
  }

  std::vector<Sample> samples_;
  size_t named_;
  std::vector<Loosening> loosenings_;
  Clock::time_point deadline_;
  std::vector<size_t> order_;  // In which the samples are tried.
  std::vector<size_t> telling_;
  std::map<std::pair<size_t, Set>, Judgement> judged_;
  std::optional<Set> blinding_;  // Nothing fails under it, but a named case proves nothing.
  double spent_ = 0;
  bool skipped_sets_ = false;
};

ElementType ResultType(const Case& test) { return test.Describe().outputs[0].type; }

// Of two float types, the one whose roundings also cover the other's.
ElementType Coarser(ElementType a, ElementType b) {
  return IsFloat(a) && IsFloat(b) && FormatOf(b).digits < FormatOf(a).digits ? b : a;
}

std::vector<Case> WithEachPattern(Case test) {
  test.values.clear();
  std::vector<Case> cases;
  for (const std::string& pattern : test.params.FindKey("data")->words) {
    test.params.SetWord("data", pattern);
    if (Runnable(test)) cases.push_back(test);
  }
  return cases;
}

}  // namespace

Precision PrecisionOfOutput(Stage& stage, size_t output, const Declarations& declared,
                            const std::vector<double>& actual) {
  const auto judge = [&](const worker::Settings& further, Evidence* evidence) {
    Declarations loosened = declared;
    for (const auto& [name, value] : further) loosened.Set(name, value);
    return JudgeOutput(stage, output, loosened, actual, evidence);
  };
  return Search({{judge, {&stage}}}, 1, stage.signature.outputs[output].type).Run();
}

Precision PrecisionOfAnswer(Trial& trial, const Claims& claims, const Answer& answer) {
  if (Cost(trial.stages.front().signature) > kSearchBudget) return {kTooLarge};
  return Search({SampleOf(trial, claims, answer, true)}, 1, ResultType(trial.test)).Run();
}

Precision PrecisionOfGroup(const FailureGroup& group, std::span<const Case> related,
                           const Variant& variant, Clock::time_point deadline) {
  const WithoutOracleCheck searching;
  WorkerLink link(variant, false, deadline);
  std::list<Trial> trials;
  std::vector<Sample> samples;
  // Returns whether the case shows a mismatch.
  const auto run = [&](const Case& test) {
    Trial& trial = trials.emplace_back(test);
    Answer answer = link.Run(trial);
    const Outcome outcome = Judge(trial, variant.claims, answer);
    if (!outcome.Unfaulted() && !IsMismatch(outcome)) return false;
    samples.push_back(SampleOf(trial, variant.claims, std::move(answer), outcome.Failed()));
    return outcome.Failed();
  };
  const std::vector<Case> named = {ParseCase(group.shrunk), ParseCase(group.original)};
  if (Cost(named[1].Describe()) > kSearchBudget) return {kTooLarge};
  for (size_t i = 0; i < named.size(); ++i) {
    for (int attempt = 1; !run(named[i]); ++attempt) {
      if (attempt == kAttempts) return {};
      samples.resize(i);
    }
  }
  const ElementType type = Coarser(ResultType(named[0]), ResultType(named[1]));
  std::vector<Case> others = WithEachPattern(named[0]);
  std::ranges::copy(related, std::back_inserter(others));
  std::ranges::copy(WithEachPattern(named[1]), std::back_inserter(others));
  double cost = 0;
  for (const Case& test : others) {
    const double more = Cost(test.Describe());
    if (ResultType(test) != type || cost + more > kRelatedBudget) continue;
    cost += more;
    run(test);
  }
  return Search(std::move(samples), named.size(), type, deadline).Run();
}

}  // namespace opcert
