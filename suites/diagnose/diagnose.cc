#include "suites/diagnose/diagnose.h"

#include <bit>

#include "generators/case/case_line.h"
#include "generators/shrink/shrink.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/where.h"

namespace opcert {
namespace {

constexpr int kConfirmAttempts = 3;
constexpr int64_t kShrinkBudget = 4000;
constexpr int64_t kRoomyWork = 1 << 16;

using Predicate = std::function<bool(const Case&)>;

// How the case fails, if it does so with this kind and no waiver excuses it.
std::optional<Outcome> FailsAs(FailureKind kind, const Case& test, WorkerLink& link,
                               const Waivers* waivers = nullptr) {
  Trial trial(test);
  Outcome outcome = Probe(trial, link);
  if (!outcome.Failed() || outcome.kind != kind) return std::nullopt;
  if (waivers && waivers->Excuse(test, link.Target(), outcome)) return std::nullopt;
  return outcome;
}

std::optional<FailureGroup> Confirm(const Case& test, const Variant& variant, FailureKind kind,
                                    const DiagnosisOptions& options, bool patient) {
  WorkerLink fresh(variant, patient, options.deadline);
  for (int attempt = 0; attempt < kConfirmAttempts; ++attempt) {
    Trial trial(test);
    Evidence evidence;
    const Outcome outcome = Check(trial, fresh, &evidence);
    if (outcome.Failed() && outcome.kind == kind) {
      return Explain(trial, variant, outcome, evidence, options.program);
    }
  }
  return std::nullopt;
}

// Whether the case passes with every other value that a word or a flag can take.
bool NeedsValue(const Case& shrunk, const Key& key, FailureKind kind, WorkerLink& link) {
  bool passed = false;
  for (const Setting& value : Choices(key)) {
    Case other = shrunk;
    other.params.Set(key.name, value);
    const Signature signature = Runnable(other) ? other.Describe() : Signature();
    if (other.params == shrunk.params || signature.inputs.empty()) continue;
    Trial trial(other);
    const Outcome outcome = Probe(trial, link);
    if (outcome.Failed() && outcome.kind == kind) return false;
    passed = passed || outcome.Unfaulted();
  }
  return passed;
}

void AddSizeNeeds(const Key& key, const Signature& signature, const Constraints& where,
                  Diagnosis& diagnosis) {
  const Params& params = diagnosis.shrunk.params;
  const Shape& shape = params.Ints(key.name);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const std::string noun =
        &key == params.FindKey(Key::Kind::kShape) && shape.size() == signature.axes.size()
            ? Plural(signature.axes[axis])
            : fmt::format("along axis {}", axis);
    FailureGroup& group = diagnosis.group;
    (Forces(where, diagnosis.shrunk, key, axis) ? group.forced : group.needs)
        .push_back(fmt::format("{} {} in {}", shape[axis], noun, key.name));
  }
}

// `shaped` is the shrunk case before its values were written out.
void FindNeeds(const Case& shaped, WorkerLink& link, Diagnosis& diagnosis) {
  const Params& params = diagnosis.shrunk.params;
  const Signature signature = diagnosis.shrunk.Describe();
  const FailureKind kind = diagnosis.group.kind;
  const Constraints& where = link.Target().claims.where;
  const size_t op_keys = shaped.Definition().keys.size();
  for (const Key& key : params.Keys()) {
    if (key.name == "seed" || key.name == "expect") continue;
    if (key.required && key.kind == Key::Kind::kShape) {
      AddSizeNeeds(key, signature, where, diagnosis);
      continue;
    }
    const bool of_the_op = static_cast<size_t>(&key - params.Keys().data()) < op_keys;
    const auto* ints = std::get_if<Shape>(&params[key]);
    if (key.required && ints && ElementCount(*ints) == 1) continue;
    if (params.IsDefault(key) &&
        (!of_the_op || !params.Has(key.name) || !NeedsValue(shaped, key, kind, link))) {
      continue;
    }
    const bool forced =
        Forces(where, diagnosis.shrunk, key) && !NeedsValue(shaped, key, kind, link);
    (forced ? diagnosis.group.forced : diagnosis.group.needs)
        .push_back(key.name + "=" + ValueText(key, params[key]));
  }
}

struct Reduction {
  Case shaped;
  Cause cause;
  Predicate stays;  // Whether a further step keeps to the same fault.
};

// Shrinking can slip from one fault into another that simpler cases have, and so hide the first.
class Reducer {
 public:
  // A `wary` one takes a step only if it also fails in a new worker.
  Reducer(const Case& test, FailureKind kind, WorkerLink& link, const DiagnosisOptions& options,
          bool wary)
      : test_(test), kind_(kind), link_(link), options_(options), wary_(wary) {}

  // It has slipped if a word or flag of the original cures the result. That key is then held.
  Reduction Reduce() {
    // A slight error grows as its sum shrinks, so only the other symptoms can be held.
    std::optional<Symptom> symptom;
    if (kind_ == FailureKind::kMismatch) {
      if (const auto failure = FailsAs(kind_, test_, link_)) {
        symptom = failure->symptom;
        wrong_outputs_ = failure->wrong_outputs;
      }
    }
    if (symptom == Symptom::kSlight) symptom.reset();
    for (Reduction reduction = ReduceKeeping(symptom);;) {
      const Cause& cause = reduction.cause;
      const Schema& keys = test_.kind->keys;
      // Each round holds one more key, so the rounds end.
      const auto gained = std::ranges::find_if(keys, [&](const Key& key) {
        return cause.Excludes(test_.params, key) && std::ranges::count(held_, &key) == 0;
      });
      if (gained == keys.end()) return reduction;
      held_.push_back(&*gained);
      Reduction held = ReduceKeeping(symptom);
      // A narrower float type rounds a slight error away on most data, but not on all.
      const bool rounded = cause.symptom == Symptom::kSlight && IsFloat(test_.MainType());
      if (rounded && (held.cause.rare || held.shaped.params["data"] != cause.params["data"])) {
        held_.pop_back();
        return reduction;
      }
      reduction = std::move(held);
    }
  }

 private:
  // A step must get some output wrong that the original did, and all of `outputs`.
  Predicate Stays(std::optional<Symptom> symptom = {}, OutputSet outputs = 0) {
    return [this, symptom, outputs](const Case& step) {
      const auto kept = [&](const Key* key) { return step.params[*key] == test_.params[*key]; };
      if (!std::ranges::all_of(held_, kept)) return false;
      std::optional<Outcome> failure = FailsAs(kind_, step, link_, options_.waivers);
      if (failure && wary_) {
        link_.Close();
        failure = FailsAs(kind_, step, link_, options_.waivers);
      }
      if (!failure || (outputs & ~failure->wrong_outputs)) return false;
      if (wrong_outputs_ && !(wrong_outputs_ & failure->wrong_outputs)) return false;
      // A gross fault looks different in another type: poison is no NaN in integers.
      const bool retyped =
          failure->symptom != Symptom::kSlight && step.MainType() != test_.MainType();
      if (symptom && failure->symptom != symptom && !retyped) return false;
      if (step.Describe().work <= least_work_) {
        least_work_ = step.Describe().work;
        options_.step(step, *failure);
      }
      return true;
    };
  }

  Case ShrinkShape(const Case& from, const Predicate& stays) const {
    return Shrink(from, stays, kShrinkBudget, false, link_.Target().claims.where);
  }

  // It has also slipped if the last steps, which change the symptom or mend an output, end at
  // another cause.
  Reduction ReduceKeeping(std::optional<Symptom> symptom) {
    const Case alike = ShrinkShape(test_, Stays(symptom, wrong_outputs_));
    const Cause cause = FindCause(alike, kind_, link_);
    const bool held = symptom || std::popcount(wrong_outputs_) > 1;
    const Case least = held ? ShrinkShape(alike, Stays()) : alike;
    if (CaseLine(least) == CaseLine(alike)) return {alike, cause, Stays()};
    const Cause last = FindCause(least, kind_, link_);
    return last.SameFault(cause) ? Reduction{least, last, Stays()}
                                 : Reduction{alike, cause, Stays(symptom, wrong_outputs_)};
  }

  const Case& test_;
  FailureKind kind_;
  WorkerLink& link_;
  const DiagnosisOptions& options_;
  bool wary_;
  std::vector<const Key*> held_;
  OutputSet wrong_outputs_ = 0;     // Of the original.
  int64_t least_work_ = INT64_MAX;  // Of any step so far.
};

// In a shrunk case most axes have one element, and say nothing of where a fault lies. This grows
// each by a step that keeps the failure, and so its remainders.
std::string WhereWithRoom(Case test, const Predicate& fails, WorkerLink& link) {
  const int64_t groups = GroupCount(test.params);
  for (const Key& key : test.Definition().keys) {
    const bool extent = key.required && key.role != Key::Role::kWindow &&
                        std::holds_alternative<Shape>(test.params[key.name]);
    for (size_t axis = extent ? test.params.Ints(key.name).size() : 0; axis-- > 0;) {
      for (const int64_t step : {int64_t{2}, int64_t{4}, 2 * groups, int64_t{8}, int64_t{16}}) {
        Case grown = test;
        Shape sizes = test.params.Ints(key.name);
        sizes[axis] += step;
        grown.params.Set(key.name, sizes);
        if (!Runnable(grown) || grown.Describe().work > kRoomyWork || !fails(grown)) continue;
        test = std::move(grown);
        break;
      }
    }
  }
  Trial trial(test);
  Evidence evidence;
  FailureGroup group;
  if (Probe(trial, link, &evidence).Failed()) AddEvidence(evidence, group);
  return group.where;
}

std::optional<Diagnosis> Investigate(const Case& test, const Variant& variant, FailureKind kind,
                                     const DiagnosisOptions& options, bool wary) {
  const std::optional<FailureGroup> original = Confirm(test, variant, kind, options, false);
  if (!original) return std::nullopt;
  WorkerLink link(variant, false, options.deadline);
  Reducer reducer(test, kind, link, options, wary);
  const auto [shaped, cause, fails] = reducer.Reduce();
  const auto same = std::bind_front(&Cause::SameFault, &cause);
  if (std::ranges::any_of(options.known, same)) return Diagnosis{*original, shaped, cause};
  // Values are worth simplifying only where it is a value that is wrong.
  const Case shrunk = kind == FailureKind::kMismatch
                          ? Shrink(shaped, fails, kShrinkBudget, true, variant.claims.where)
                          : shaped;
  const std::optional<FailureGroup> confirmed = Confirm(shrunk, variant, kind, options, true);
  if (!confirmed) {
    // The worker's history, or a busy machine, misled the search.
    if (kind == FailureKind::kTimeout && !Confirm(test, variant, kind, options, true)) return {};
    if (kind != FailureKind::kTimeout && !wary && !variant.command.empty()) {
      if (auto again = Investigate(test, variant, kind, options, true)) return again;
    }
    return Diagnosis{*original, test, cause};
  }
  Diagnosis diagnosis{*confirmed, shrunk, cause};
  FailureGroup& group = diagnosis.group;
  group.original = original->shrunk;
  const std::string roomy = group.worst ? WhereWithRoom(shaped, fails, link) : "";
  if (!roomy.empty() && roomy != group.where) {
    group.where += (group.where.empty() ? "in a larger case, " : "; in a larger case, ") + roomy;
  }
  if (group.where.empty() && group.worst) {
    group.where =
        "throughout " + (shrunk.Describe().outputs.size() > 1 ? group.worst->output : "the output");
  }
  FindNeeds(shaped, link, diagnosis);
  return diagnosis;
}

}  // namespace

std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  const DiagnosisOptions& options) {
  return Investigate(test, variant, kind, options, false);
}

std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind, Clock::time_point deadline) {
  const auto fails_after = [&](const std::vector<Case>& history) {
    WorkerLink fresh(variant, true, deadline);
    for (const Case& before : history) fresh.Run(Trial(before));
    return FailsAs(kind, test, fresh).has_value();
  };
  if (earlier.empty() || !fails_after(earlier)) return {};
  int attempts = 64;
  for (int64_t chunk = (std::ssize(earlier) + 1) / 2; chunk > 0; chunk /= 2) {
    for (int64_t first = 0; first < std::ssize(earlier) && attempts-- > 0;) {
      std::vector<Case> fewer = earlier;
      fewer.erase(fewer.begin() + first,
                  fewer.begin() + std::min(first + chunk, std::ssize(fewer)));
      if (!fewer.empty() && fails_after(fewer)) {
        earlier = std::move(fewer);
      } else {
        first += chunk;
      }
    }
  }
  return earlier;
}

}  // namespace opcert
