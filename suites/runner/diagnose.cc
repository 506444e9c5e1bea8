#include "suites/runner/diagnose.h"

#include "generators/case_line.h"
#include "generators/shrink.h"
#include "suites/runner/explain.h"
#include "suites/runner/where.h"

namespace opcert {
namespace {

constexpr int kConfirmAttempts = 3;
constexpr int64_t kShrinkBudget = 4000;
constexpr int64_t kRoomyWork = 1 << 16;
constexpr double kSlightError = 0x1p-6;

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

// Whether the case passes with every other value that a word or a flag can take.
bool NeedsValue(const Case& shrunk, const Key& key, FailureKind kind, WorkerLink& link) {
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
    if (params.IsDefault(key) &&
        (!of_the_op || !params.Has(key.name) || !NeedsValue(shaped, key, kind, link))) {
      continue;
    }
    diagnosis.group.needs.push_back(key.name + "=" + ValueText(key, params[key]));
  }
}

// Whether the output is nearly right, as after a loss of precision.
bool IsSlight(const Case& test, WorkerLink& link) {
  Trial trial(test);
  Evidence evidence;
  if (!Check(trial, link, &evidence).Failed() || !evidence.stage) return false;
  const std::vector<double>& expected = evidence.stage->Expected().Values()[evidence.output];
  const bool real = IsFloat(evidence.stage->signature.outputs[evidence.output].type);
  const double limit = real ? kSlightError * LargestMagnitude(expected) : 1.5;
  return std::all_of(evidence.wrong.begin(), evidence.wrong.end(),
                     [&](int64_t i) { return std::abs(evidence.actual[i] - expected[i]) < limit; });
}

// A fault of arithmetic shows in any shape that has enough terms, so there the geometry of the
// shrunk case is chance. It is known by a slight error, or by needing special data.
Cause CauseOf(const Case& original, const Case& shaped, FailureKind kind, WorkerLink& link) {
  const Params& params = shaped.params;
  const std::string_view data = params.Word("data");
  const bool plain_data = data == "uniform" || data == "ints";
  const bool arithmetic = kind == FailureKind::kMismatch &&
                          (!plain_data || IsSlight(original, link) || IsSlight(shaped, link));
  const Signature signature = shaped.Describe();
  Cause cause{.keys = {arithmetic ? "arithmetic" : "indexing"}};
  // The patterns of a dot product all probe its precision; other ops' aim at one thing each.
  if (arithmetic && !plain_data && !signature.FindInput("w")) cause.data = data;
  for (const Key& op_key : shaped.Definition().keys) {
    const Key& key = *params.FindKey(op_key.name);
    const auto* ints = std::get_if<Shape>(&params[key]);
    if (params.IsDefault(key)) continue;
    cause.shape += fmt::format(" {}={}", key.name, ValueText(key, params[key]));
    if (key.required && ints && ElementCount(*ints) == 1) continue;
    if (key.name.ends_with("type")) {
      // Types of one width mostly share their kernels.
      cause.keys.insert(fmt::format("{} of {} bits", key.name, Bits(params.Type(key.name))));
    } else if (key.name == "layout" || key.name == "causal") {
      cause.keys.emplace(params.Word(key.name));
    } else if (arithmetic && key.name != "groups") {
      continue;
    } else if (key.kind == Key::Kind::kShape) {
      // One fault often shows along rows and along columns, or along any axis of a flat walk.
      const size_t apart = params.FindKey("k") || params.FindKey("groups") ? 2 : 0;
      for (size_t axis = 0; axis < ints->size(); ++axis) {
        if ((*ints)[axis] == 1) continue;
        cause.keys.insert(fmt::format("{} {}", key.name, std::min(axis, apart)));
      }
    } else {
      cause.keys.insert(key.name);
    }
  }
  return cause;
}

// Shrinking can slip from one fault into another that simpler cases have. It has, if the result
// needs a word or flag that the original lacked; then it starts again with that key held.
Case ShrinkShape(const Case& test, const std::function<bool(const Case&)>& fails, FailureKind kind,
                 WorkerLink& link) {
  std::vector<const Key*> held;
  const auto fails_as_held = [&](const Case& candidate) {
    const auto kept = [&](const Key* key) { return candidate.params[*key] == test.params[*key]; };
    return std::all_of(held.begin(), held.end(), kept) && fails(candidate);
  };
  for (;;) {
    Case shaped = Shrink(test, fails_as_held, kShrinkBudget, false);
    const auto keys = std::span(test.kind->keys).first(test.Definition().keys.size());
    const auto gained = std::find_if(keys.begin(), keys.end(), [&](const Key& key) {
      return shaped.params[key] != test.params[key] && NeedsValue(shaped, key, kind, link);
    });
    if (gained == keys.end() || kind == FailureKind::kTimeout || IsSlight(shaped, link))
      return shaped;
    held.push_back(&*gained);
  }
}

// In a shrunk case most axes have one element, and say nothing of where a fault lies. This grows
// each by a step that keeps the failure, and so its remainders.
std::string WhereWithRoom(Case test, const std::function<bool(const Case&)>& fails,
                          WorkerLink& link) {
  const int64_t groups = test.params.Has("groups") ? test.params.Int("groups") : 1;
  for (const char* key : {"x", "oc", "w"}) {
    for (size_t axis = test.params.Has(key) ? test.params.Ints(key).size() : 0; axis-- > 0;) {
      for (const int64_t step : {int64_t{2}, int64_t{4}, 2 * groups, int64_t{8}, int64_t{16}}) {
        Case grown = test;
        Shape sizes = test.params.Ints(key);
        sizes[axis] += step;
        grown.params.Set(key, sizes);
        if (!Runnable(grown) || grown.Describe().work > kRoomyWork || !fails(grown)) continue;
        test = std::move(grown);
        break;
      }
    }
  }
  Trial trial(test);
  Evidence evidence;
  FailureGroup group;
  if (Check(trial, link, &evidence).Failed()) AddEvidence(evidence, group);
  return group.where;
}

}  // namespace

std::optional<Diagnosis> Diagnose(const Case& test, const Variant& variant, FailureKind kind,
                                  std::string_view program, const Waivers* waivers,
                                  std::span<const Cause> known) {
  const std::optional<FailureGroup> original = Confirm(test, variant, kind, program, false);
  if (!original) return std::nullopt;
  WorkerLink link(variant);
  const auto fails = [&](const Case& candidate) { return FailsAs(kind, candidate, link, waivers); };
  const Case shaped = ShrinkShape(test, fails, kind, link);
  const Cause cause = CauseOf(test, shaped, kind, link);
  if (FindFault(known, cause) < known.size()) return Diagnosis{*original, shaped, cause};
  // Values are worth simplifying only where it is a value that is wrong.
  const Case shrunk =
      kind == FailureKind::kMismatch ? Shrink(shaped, fails, kShrinkBudget) : shaped;
  const std::optional<FailureGroup> confirmed = Confirm(shrunk, variant, kind, program, true);
  if (!confirmed) {
    // The worker's history, or a busy machine, misled the search.
    if (kind == FailureKind::kTimeout && !Confirm(test, variant, kind, program, true)) return {};
    return Diagnosis{*original, test};
  }
  Diagnosis diagnosis{*confirmed, shrunk, cause};
  FailureGroup& group = diagnosis.group;
  group.original = original->shrunk;
  const std::string roomy = group.worst ? WhereWithRoom(shaped, fails, link) : "";
  if (!roomy.empty() && roomy != group.where) {
    group.where += (group.where.empty() ? "in a larger case, " : "; in a larger case, ") + roomy;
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
