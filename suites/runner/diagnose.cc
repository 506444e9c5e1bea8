#include "suites/runner/diagnose.h"

#include "generators/case_line.h"
#include "generators/shrink.h"
#include "suites/runner/explain.h"
#include "suites/runner/where.h"

namespace opcert {
namespace {

constexpr int kConfirmAttempts = 3;
constexpr int64_t kShrinkBudget = 4000;

bool FailsAs(FailureKind kind, const Case& test, WorkerLink& link,
             const Waivers* waivers = nullptr) {
  Trial trial(test);
  const Outcome outcome = Check(trial, link);
  return outcome.Failed() && outcome.kind == kind &&
         !(waivers && waivers->Excuse(test, link.Target(), outcome));
}

std::optional<FailureGroup> Confirm(const Case& test, const Variant& variant, FailureKind kind,
                                    std::string_view program, bool patient) {
  WorkerLink fresh(variant, patient);
  for (int attempt = 0; attempt < kConfirmAttempts; ++attempt) {
    Trial trial(test);
    Evidence evidence;
    const Outcome outcome = Check(trial, fresh, &evidence);
    if (outcome.Failed() && outcome.kind == kind) {
      return Explain(trial, variant, outcome, evidence, program);
    }
  }
  return std::nullopt;
}

// A default is needed if the case passes with every other value that the key can take.
bool NeedsDefault(const Case& shrunk, const Key& key, FailureKind kind, WorkerLink& link) {
  std::vector<Value> others;
  if (key.kind == Key::Kind::kWord) others.assign(key.words.begin(), key.words.end());
  if (key.max == 1) others = {Shape{0}, Shape{1}};
  bool passed = false;
  for (const Value& value : others) {
    Case other = shrunk;
    other.params.Set(key.name, value);
    const Signature signature = Runnable(other) ? other.Describe() : Signature();
    if (other == shrunk || signature.inputs.empty()) continue;
    Trial trial(other);
    const Outcome outcome = Check(trial, link);
    if (outcome.Failed() && outcome.kind == kind) return false;
    passed = passed || outcome.verdict == Verdict::kPass;
  }
  return passed;
}

void AddSizeNeeds(const Key& key, const Signature& signature, Diagnosis& diagnosis) {
  const Shape& shape = diagnosis.shrunk.params.Ints(key.name);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) continue;
    const std::string noun = key.name == "x" && shape.size() == signature.axes.size()
                                 ? Plural(signature.axes[axis])
                                 : fmt::format("along axis {}", axis);
    diagnosis.group.needs.push_back(fmt::format("{} {} in {}", shape[axis], noun, key.name));
    // One fault often shows along rows and along columns.
    diagnosis.cause.insert(fmt::format("{} {}", key.name, std::min<size_t>(axis, 2)));
  }
}

// `shaped` is the shrunk case before its values were written out.
void FindNeeds(const Case& shaped, WorkerLink& link, Diagnosis& diagnosis) {
  const Params& params = diagnosis.shrunk.params;
  const Signature signature = diagnosis.shrunk.Describe();
  const FailureKind kind = diagnosis.group.kind;
  const size_t op_keys = shaped.Definition().keys.size();
  for (const Key& key : params.Keys()) {
    if (key.name == "seed" || key.name == "expect") continue;
    if (key.required && key.kind == Key::Kind::kShape) {
      AddSizeNeeds(key, signature, diagnosis);
      continue;
    }
    const bool of_the_op = static_cast<size_t>(&key - params.Keys().data()) < op_keys;
    const auto* ints = std::get_if<Shape>(&params[key]);
    if (key.required && ints && ElementCount(*ints) == 1) continue;
    if (params.IsDefault(key)) {
      if (!of_the_op || !params.Has(key.name) || !NeedsDefault(shaped, key, kind, link)) continue;
    } else if (of_the_op) {
      diagnosis.cause.insert(key.name);
    }
    diagnosis.group.needs.push_back(key.name + "=" + ValueText(key, params[key]));
  }
}

}  // namespace

std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  std::string_view program, const Waivers* waivers) {
  const std::optional<FailureGroup> original = Confirm(test, variant, kind, program, false);
  if (!original) return std::nullopt;
  WorkerLink link(variant);
  const auto fails = [&](const Case& candidate) { return FailsAs(kind, candidate, link, waivers); };
  const Case shaped = Shrink(test, fails, kShrinkBudget, false);
  // Values are worth simplifying only where it is a value that is wrong.
  const Case shrunk =
      kind == FailureKind::kMismatch ? Shrink(shaped, fails, kShrinkBudget) : shaped;
  const std::optional<FailureGroup> confirmed = Confirm(shrunk, variant, kind, program, true);
  if (!confirmed) {
    // The worker's history, or a busy machine, misled the search.
    if (kind == FailureKind::kTimeout && !Confirm(test, variant, kind, program, true)) return {};
    return Diagnosis{*original, test};
  }
  Diagnosis diagnosis{*confirmed, shrunk};
  FailureGroup& group = diagnosis.group;
  group.original = original->shrunk;
  if (group.where.empty() && !original->where.empty()) {
    group.where = "in the original case, " + original->where;
  }
  if (group.where.empty() && group.worst) group.where = "throughout the output";
  FindNeeds(shaped, link, diagnosis);
  return diagnosis;
}

std::vector<Case> NeededHistory(const Case& test, std::vector<Case> earlier, const Variant& variant,
                                FailureKind kind) {
  const auto fails_after = [&](const std::vector<Case>& history) {
    WorkerLink fresh(variant, true);
    for (const Case& before : history) fresh.Run(Trial(before));
    return FailsAs(kind, test, fresh);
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
