#include "suites/diagnose/triage.h"

#include <set>
#include <utility>

#include "generators/case/case_line.h"
#include "generators/data/random.h"
#include "suites/diagnose/diagnose.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/precision.h"
#include "suites/report/grouping/same_fault.h"
#include "suites/report/grouping/summary.h"
#include "suites/report/text.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

// Larger cases are slow to shrink, and wait for the second half of the diagnoses.
constexpr int64_t kSlowWork = 50'000;
// Nor is one begun once this much has been spent on an op, in the units of RunPrice.
constexpr int64_t kSlowBudget = 200'000'000;
// Another symptom counts as this many missing traits.
constexpr size_t kOtherSymptom = 8;
// So many of a group's other cases must bear out what is said of its precision.
constexpr size_t kRelatedCases = 48;

// A diagnosis of a fault that kills the worker costs many restarts.
int MaxDiagnoses(FailureKind kind) {
  if (kind == FailureKind::kTimeout) return 1;
  return kind == FailureKind::kCrash || kind == FailureKind::kMemory ? 6 : 24;
}

// Sorted hashes of what a fault may need of a case: its features, that a key is set at all, that
// a size is above a power of two, and which outputs are wrong.
using Traits = std::vector<uint64_t>;

Traits TraitsOf(const Case& test, OutputSet wrong_outputs) {
  const Signature signature = test.Describe();
  Traits traits;
  const auto add = [&](std::string_view name, uint64_t level) {
    traits.push_back(Mix(Mix(Hash(name)) + level));
  };
  const auto add_size = [&](std::string_view name, size_t axis, int64_t size) {
    for (int64_t edge = 1; edge < size; edge *= 2) add(name, Mix(edge) + axis);
  };
  for (const Feature& feature : FeaturesOf(test, signature))
    add(feature.dimension, Hash(feature.level));
  add("wrong outputs", wrong_outputs);
  add_size("terms", 0, signature.reduction);
  for (const Key& key : test.kind->keys) {
    if (test.params.IsDefault(key) || key.name == "seed") continue;
    add(key.name, 0);
    const auto* ints = std::get_if<Shape>(&test.params[key]);
    for (size_t axis = 0; ints && axis < ints->size(); ++axis)
      add_size(key.name, axis, (*ints)[axis]);
  }
  std::sort(traits.begin(), traits.end());
  return traits;
}

Traits Common(const Traits& a, const Traits& b) {
  Traits common;
  std::set_intersection(a.begin(), a.end(), b.begin(), b.end(), std::back_inserter(common));
  return common;
}

// No experiment leaves the constraints of the failure's source, as if the variant had declared
// them.
Variant Confined(const FailedCheck& check) {
  Variant variant = *check.variant;
  variant.claims.where += check.source->where;
  return variant;
}

}  // namespace

// The failures of one backend, op and kind. A group's profile is what all the cases traced to it
// have in common. The failure that fits any profile worst is traced next: it either starts a group
// or loosens a profile, so a frequent fault soon explains its own and leaves the rare ones.
class Investigation::Bucket {
 public:
  Bucket(std::span<const FailedCheck> checks, const TriageOptions& options) : options_(options) {
    for (const FailedCheck& check : checks) suspects_.push_back({&check});
  }

  void Begin() {
    Attempt([&] {
      for (Suspect& suspect : suspects_) {
        HeedStop();
        const Case test = ParseUnchecked(suspect.check->line);
        suspect.traits = TraitsOf(test, suspect.check->wrong_outputs);
        suspect.work = test.Describe().work;
      }
      Investigate(*LeastExplained(/*slow_last=*/true));
    });
  }

  void Finish() {
    Attempt([&] {
      const int most = MaxDiagnoses(suspects_[0].check->kind);
      for (int i = 1; i < most; ++i) {
        const bool overspent = spent_ > kSlowBudget;
        Suspect* suspect = LeastExplained(/*slow_last=*/overspent || 2 * i < most);
        if (!suspect || (overspent && suspect->work > kSlowWork)) break;
        Investigate(*suspect);
      }
      for (int64_t group = 0; group < std::ssize(groups_); ++group) {
        if (groups_[group].kind == FailureKind::kMismatch && group != unreproduced_)
          WeighPrecision(group);
      }
    });
  }

  std::vector<FailureGroup> Groups() const {
    const std::lock_guard lock(mutex_);
    std::vector<FailureGroup> groups = groups_;
    for (size_t i = 0; i < causes_.size(); ++i)
      groups[group_of_cause_[i]].causes.push_back(causes_[i]);
    const size_t undiagnosed = groups.size();
    groups.push_back(partly_shrunk_.value_or(Unshrunk(*suspects_[0].check)));
    groups.back().cut_short = out_of_time_;
    for (const Suspect& suspect : suspects_) {
      FailureGroup& group = groups[suspect.group < 0 ? undiagnosed : suspect.group];
      ++group.count;
      if (const FailedCheck& check = *suspect.check; check.error > 0) {
        KeepWorst(group.worst_error, WorstError{check.error, check.line, check.message});
      }
      const std::string& name = suspect.check->variant->name;
      if (std::find(group.variants.begin(), group.variants.end(), name) == group.variants.end()) {
        group.variants.push_back(name);
      }
    }
    std::erase_if(groups, [](const FailureGroup& group) { return group.count == 0; });
    return groups;
  }

  std::string Note() const {
    const std::lock_guard lock(mutex_);
    return note_;
  }

 private:
  struct Suspect {
    const FailedCheck* check;
    Traits traits;
    int64_t work = 0;
    int64_t group = -1;         // The best guess so far.
    size_t lacking = SIZE_MAX;  // Traits of that group's profile.
    bool investigated = false;
  };

  void Attempt(const std::function<void()>& step) {
    if (std::exchange(stopped_, true)) return;
    try {
      step();
      stopped_ = false;
    } catch (const Interrupted&) {
      // The run says so, once for all buckets.
    } catch (const OutOfTime&) {
      const std::lock_guard lock(mutex_);
      out_of_time_ = true;
      note_ = options_.limit + " ran out before every failure was shrunk";
    } catch (const std::exception& error) {
      const std::lock_guard lock(mutex_);
      note_ = fmt::format("shrinking {} stopped: {}", suspects_[0].check->op->op->name,
                          ErrorText(error));
    }
  }

  Suspect* LeastExplained(bool slow_last) {
    const auto rank = [&](const Suspect& s) {
      return std::tuple(s.investigated || s.lacking == 0, slow_last && s.work > kSlowWork,
                        SIZE_MAX - s.lacking, s.work);
    };
    Suspect& least =
        *std::min_element(suspects_.begin(), suspects_.end(),
                          [&](const auto& a, const auto& b) { return rank(a) < rank(b); });
    return least.investigated || least.lacking == 0 ? nullptr : &least;
  }

  void HeedStop() const {
    if (WasInterrupted()) throw Interrupted();
    if (Clock::now() > options_.deadline) throw OutOfTime();
  }

  FailureGroup Unshrunk(const FailedCheck& check) const {
    return {.backend = check.variant->backend,
            .variant = check.variant->name,
            .kind = check.kind,
            .shrunk = check.line,
            .original = check.line,
            .message = check.message,
            .replay = ReplayLine(options_.program, check.line, *check.variant)};
  }

  void KeepStep(const FailedCheck& check, const Recurrence& step, const std::string& message) {
    FailureGroup group = Unshrunk(check);
    group.kind = step.kind;
    group.shrunk = CaseLine(step.test);
    group.message = message;
    group.flaky = step.flaky;
    group.replay = ReplayLine(options_.program, group.shrunk, *check.variant);
    const std::lock_guard lock(mutex_);
    partly_shrunk_ = std::move(group);
  }

  void InvestigateHistory(Suspect& suspect, const Case& test) {
    const FailedCheck& check = *suspect.check;
    std::unique_lock lock(mutex_);
    if (unreproduced_ < 0) {
      unreproduced_ = std::ssize(groups_);
      groups_.emplace_back(Unshrunk(check)).reproduced = false;
    }
    suspect.group = unreproduced_;
    for (Suspect& other : suspects_) {
      if (other.group < 0) other.group = suspect.group;
    }
    if (!groups_[suspect.group].preceded_by.empty()) return;
    lock.unlock();
    const int64_t before = check.position % check.source->block;
    std::vector<Case> earlier;
    for (int64_t first = std::max<int64_t>(
             0, check.position - before - 256 / check.source->block * check.source->block);
         first < check.position; first += check.source->block) {
      const std::vector<Case> block =
          check.source->cases(first, std::min(check.source->block, check.position - first));
      earlier.insert(earlier.end(), block.begin(), block.end());
    }
    const std::vector<Case> history =
        NeededHistory(test, earlier, Confined(check), check.kind, options_.deadline);
    if (history.empty()) return;
    lock.lock();
    FailureGroup& group = groups_[suspect.group];
    group.variant = check.variant->name;
    group.shrunk = group.original = check.line;
    group.message = check.message;
    group.replay = ReplayLine(options_.program, check.line, *check.variant);
    for (const Case& earlier_case : history) {
      group.preceded_by.push_back(CaseLine(earlier_case));
      group.replay += " --after " + ShellWord(group.preceded_by.back());
    }
  }

  void Investigate(Suspect& suspect) {
    const FailedCheck& check = *suspect.check;
    const Case test = ParseCase(check.line);
    // The same case on other variants is taken to have the same cause.
    for (Suspect& other : suspects_) other.investigated |= other.check->index == check.index;
    std::optional<Diagnosis> diagnosis =
        Diagnose(test, Confined(check), check.kind,
                 {.program = options_.program,
                  .waivers = options_.waivers,
                  .known = causes_,
                  .deadline = options_.deadline,
                  .step = std::bind_front(&Bucket::KeepStep, this, std::cref(check))},
                 spent_);
    if (!diagnosis) return InvestigateHistory(suspect, test);
    const std::lock_guard lock(mutex_);
    const int64_t group = GroupFor(*diagnosis);
    // If the symptom changed, shrinking may have slipped, and its result explains only this case.
    const bool kept = diagnosis->group.causes[0].symptom == check.symptom;
    const auto [profile, added] = profiles_.try_emplace(
        {group, check.symptom},
        kept ? TraitsOf(diagnosis->shrunk, check.wrong_outputs) : suspect.traits);
    profile->second = Common(profile->second, suspect.traits);
    for (Suspect& other : suspects_) {
      if (other.check->index == check.index) other.group = group;
      if (!other.investigated) Fit(other);
    }
  }

  void WeighPrecision(int64_t index) {
    FailureGroup& group = groups_[index];
    const auto original = std::ranges::find_if(suspects_, [&](const Suspect& s) {
      return s.group == index && s.check->line == group.original &&
             s.check->variant->name == group.variant;
    });
    if (original == suspects_.end()) return;  // The group has joined another.
    const FailedCheck& check = *original->check;
    std::vector<Case> related;
    for (const Suspect& other : suspects_) {
      // Membership is a guess, and one that looks different may have another cause.
      if (other.group == index && other.check->variant == check.variant &&
          other.check->symptom == check.symptom && related.size() < kRelatedCases) {
        related.push_back(ParseUnchecked(other.check->line));
      }
    }
    Precision precision = PrecisionOfGroup(group, related, Confined(check), options_.deadline);
    const std::lock_guard lock(mutex_);
    group.precision = std::move(precision);
  }

  // A cause that is like those of several groups shows them to be one.
  int64_t GroupFor(const Diagnosis& diagnosis) {
    const Cause& cause = diagnosis.group.causes[0];
    std::set<int64_t> alike;
    for (size_t i = 0; i < causes_.size(); ++i) {
      const auto own = group_of_cause_[i];
      const bool same_case = !diagnosis.repeats && groups_[own].shrunk == diagnosis.group.shrunk &&
                             causes_[i].wrong_outputs == cause.wrong_outputs;
      if (i == diagnosis.repeats || same_case || SameFault(causes_[i], cause)) alike.insert(own);
    }
    const int64_t group = alike.empty() ? std::ssize(groups_) : *alike.begin();
    if (alike.empty()) {
      groups_.emplace_back(diagnosis.group).count = 0;
      groups_.back().causes.clear();
    }
    const auto join = [&](int64_t& other) {
      if (alike.contains(other)) other = group;
    };
    std::ranges::for_each(group_of_cause_, join);
    for (Suspect& suspect : suspects_) join(suspect.group);
    std::erase_if(profiles_, [&](const auto& entry) {
      return entry.first.first != group && alike.contains(entry.first.first);
    });
    if (!alike.empty() && std::ranges::count(causes_, cause.line, &Cause::line)) return group;
    causes_.push_back(cause);
    group_of_cause_.push_back(group);
    return group;
  }

  // Of the profiles that fit equally well, the one that asks most is the likeliest.
  void Fit(Suspect& suspect) const {
    std::pair<size_t, size_t> best = {SIZE_MAX, 0};
    for (const auto& [owner, profile] : profiles_) {
      const auto [group, symptom] = owner;
      const size_t met = Common(profile, suspect.traits).size();
      const size_t unlike = symptom == suspect.check->symptom ? 0 : kOtherSymptom;
      const std::pair fit = {profile.size() - met + unlike, SIZE_MAX - met};
      if (best <= fit) continue;
      best = fit;
      suspect.group = group;
    }
    suspect.lacking = best.first;
  }

  const TriageOptions& options_;
  mutable std::mutex mutex_;  // Begin and Finish hold it to change what Groups and Note read.
  std::vector<Suspect> suspects_;
  std::vector<FailureGroup> groups_;
  std::vector<Cause> causes_;
  std::vector<int64_t> group_of_cause_;
  std::map<std::pair<int64_t, Symptom>, Traits> profiles_;
  int64_t unreproduced_ = -1;
  std::optional<FailureGroup> partly_shrunk_;
  std::string note_;
  bool out_of_time_ = false;
  bool stopped_ = false;
  int64_t spent_ = 0;
};

Investigation::Investigation(std::vector<FailedCheck> checks, TriageOptions options)
    : checks_(std::move(checks)), options_(std::move(options)) {
  const auto bucket = [](const FailedCheck& c) {
    return std::tie(c.variant->hello.plugin, c.op, c.kind);
  };
  std::sort(checks_.begin(), checks_.end(), [&](const FailedCheck& a, const FailedCheck& b) {
    return std::tuple(bucket(a), a.index, a.variant) < std::tuple(bucket(b), b.index, b.variant);
  });
  for (auto first = checks_.begin(); first != checks_.end();) {
    const auto end = std::find_if(
        first, checks_.end(), [&](const FailedCheck& c) { return bucket(c) != bucket(*first); });
    buckets_.push_back(std::make_unique<Bucket>(std::span(first, end), options_));
    first = end;
  }
}

Investigation::~Investigation() = default;

void Investigation::Shrink() {
  ParallelFor(options_.jobs, std::ssize(buckets_), [&](int64_t i) { buckets_[i]->Begin(); });
  ParallelFor(options_.jobs, std::ssize(buckets_), [&](int64_t i) { buckets_[i]->Finish(); });
}

std::vector<FailureGroup> Investigation::Groups() const {
  std::vector<FailureGroup> groups;
  for (const auto& bucket : buckets_)
    std::ranges::move(bucket->Groups(), std::back_inserter(groups));
  // One fault may fail in several ways.
  return JoinGroups(std::move(groups));
}

std::vector<std::string> Investigation::Notes() const {
  std::set<std::string> notes;
  for (const auto& bucket : buckets_) notes.insert(bucket->Note());
  notes.erase("");
  return {notes.begin(), notes.end()};
}

std::vector<FailureGroup> Triage(std::vector<FailedCheck> checks, const TriageOptions& options) {
  Investigation investigation(std::move(checks), options);
  investigation.Shrink();
  return investigation.Groups();
}

}  // namespace opcert
