#include "suites/certify/assess.h"

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/run/run.h"

namespace opcert {
namespace {

// For each run of the op.
std::vector<Texts> InForce(const VariantFacts& variant, const CheckRecord& check) {
  std::vector<Texts> runs = check.declared.empty() ? std::vector<Texts>(1) : check.declared;
  for (Texts& in_force : runs) {
    // The worker lays out memory by the variant's word, whatever an op says later.
    in_force.erase("over_read");
    in_force.erase("alignment");
    in_force.insert(variant.declarations.begin(), variant.declarations.end());
    // It only makes checks stricter, so no profile needs to accept it.
    in_force.erase("heap");
  }
  return runs;
}

// Whether a declaration only says what was run, and so changes no verdict.
bool IsDescription(std::string_view name) {
  return name == "implementation" || name == "device_seconds" || name == "engine_version" ||
         name == "device" || name == "driver" || name.starts_with("info.");
}

std::set<std::pair<std::string, std::string>> Binding(const VariantFacts& variant,
                                                      const CheckRecord& check) {
  std::set<std::pair<std::string, std::string>> binding;
  for (const Texts& in_force : InForce(variant, check)) {
    for (const auto& declaration : in_force) {
      if (!IsDescription(declaration.first)) binding.insert(declaration);
    }
  }
  return binding;
}

std::string BlindnessText(const VariantFacts& variant, const CheckRecord& check) {
  std::string text = check.message + ", under";
  for (const auto& [name, value] : Binding(variant, check))
    text += fmt::format(" {}={}", name, value);
  return text;
}

// Four digits say enough, and keep the results small.
Sensitivity Abridged(const Sensitivity& exact) {
  return {
      .checked = std::floor(exact.checked * 1e4) / 1e4,
      .smallest_error = std::strtod(fmt::format("{:.4g}", exact.smallest_error).c_str(), nullptr)};
}

class Assessor {
 public:
  Assessor(const Profile& profile, const Plan& plan, Waivers& waivers)
      : profile_(profile), waivers_(waivers), certificate_{.plan = plan} {
    for (const VariantFacts& facts : plan.variants) {
      Variant& variant = variants_.emplace_back();
      variant.backend = plan.backend;
      variant.name = facts.name;
      for (const auto& [name, value] : facts.declarations)
        variant.declarations.push_back({name, value});
    }
    certificate_.variants = VariantReports(variants_);
    for (const Profile::OptionalFeature& feature : profile.optional) {
      certificate_.optional.push_back({feature.name, 0, std::vector<int64_t>(variants_.size())});
    }
  }

  void Add(const CaseRecord& record) {
    const Case test = ParseCase(record.line);
    const CaseFields fields(test.Definition(), test.params);
    std::vector<FeatureSupport*> features;
    for (size_t f = 0; f < profile_.optional.size(); ++f) {
      if (profile_.optional[f].when(fields)) features.push_back(&certificate_.optional[f]);
    }
    Best best;
    for (size_t v = 0; v < variants_.size(); ++v) {
      const CheckRecord& check = record.checks[v];
      Tally(record, test, v);
      NoteDeclarations(test, v, check);
      const std::string lax = Unacceptable(profile_, fields, certificate_.plan.variants[v], check);
      best.Add(check, lax);
      if (check.blind) best.blindness = BlindnessText(certificate_.plan.variants[v], check);
      if (check.verdict != Verdict::kPass || !lax.empty()) continue;
      for (FeatureSupport* feature : features) ++feature->passed[v];
    }
    for (FeatureSupport* feature : features) ++feature->cases;
    OpTally& op = ops_[test.kind];
    ++op.cases;
    if (best.waived) op.with_waivers.push_back(record.line);
    if (features.empty()) Require(record, std::string(test.Definition().name), best, op);
  }

  Certificate Finish() {
    for (const CaseKind* kind : profile_.kinds) {
      OpTally& op = ops_[kind];
      op.standing.op = kind->op->name;
      op.standing.inconclusive = std::ssize(op.inconclusive);
      certificate_.ops.push_back(op.standing);
      Bound("inconclusive", op.standing.op, op.inconclusive,
            profile_.sweep_cases * profile_.inconclusive_percent / 100);
      Bound("waivers", op.standing.op, op.with_waivers, op.cases * profile_.waived_percent / 100);
      if (certificate_.plan.format >= kConstrainedFormat) RefuseIfEmpty(op.standing);
    }
    std::erase_if(certificate_.optional, [](const FeatureSupport& f) { return f.cases == 0; });
    certificate_.waivers = waivers_.Uses();
    for (auto& [declaration, use] : declarations_) {
      std::tie(use.name, use.value) = declaration;
      certificate_.declarations.push_back(use);
    }
    if (!certificate_.plan.MeasuresSensitivity()) {
      for (VariantReport& variant : certificate_.variants) variant.JoinWeightTypes();
    }
    return certificate_;
  }

 private:
  // What the variants together made of one case.
  struct Best {
    void Add(const CheckRecord& check, const std::string& unacceptable) {
      failed = failed || check.verdict == Verdict::kFail;
      waived = waived || check.verdict == Verdict::kWaived;
      if (check.verdict == Verdict::kUnsupported) {
        if (reason.empty()) reason = check.message;
      } else if (!unacceptable.empty()) {
        lax = unacceptable;
      } else {
        if (check.verdict == Verdict::kPass &&
            (!passed || Sharper(check.sensitivity, sensitivity))) {
          sensitivity = check.sensitivity;
        }
        passed = passed || check.verdict == Verdict::kPass;
        inconclusive = inconclusive || (check.verdict == Verdict::kInconclusive && !check.blind);
        excused = excused || check.verdict == Verdict::kWaived;
      }
    }

    static bool Sharper(const std::optional<Sensitivity>& a, const std::optional<Sensitivity>& b) {
      return a && b && a->smallest_error < b->smallest_error;
    }

    bool passed = false, inconclusive = false, excused = false;  // Under acceptable declarations.
    bool failed = false, waived = false;
    std::optional<Sensitivity> sensitivity;  // Of the sharpest pass.
    std::string blindness;
    std::string lax;
    std::string reason;
  };

  struct OpTally {
    OpStanding standing;
    int64_t cases = 0;
    std::vector<std::string> inconclusive;
    std::vector<std::string> with_waivers;
  };

  void NoteDeclarations(const Case& test, size_t v, const CheckRecord& check) {
    if (check.verdict == Verdict::kUnsupported) return;
    for (const auto& declaration : Binding(certificate_.plan.variants[v], check)) {
      DeclarationUse& use = declarations_[declaration];
      ++use.checks;
      use.ops.emplace(test.Definition().name);
      use.variants.insert(variants_[v].name);
    }
  }

  void Tally(const CaseRecord& record, const Case& test, size_t v) {
    Outcome outcome = OutcomeOf(record.checks[v]);
    waivers_.Review(test, variants_[v], outcome);
    if (outcome.verdict != record.checks[v].verdict) {
      throw InputError(fmt::format("case {} is recorded as '{}', but the waivers make it '{}'",
                                   record.index, Name(record.checks[v].verdict),
                                   Name(outcome.verdict)));
    }
    Count(test, outcome, certificate_.variants[v]);
    if (!outcome.Failed()) return;
    Refuse("failed", variants_[v].Label(), outcome.witness.empty() ? record.line : outcome.witness,
           fmt::format("{}: {}", Name(outcome.kind), outcome.message));
  }

  void Require(const CaseRecord& record, const std::string& name, const Best& best, OpTally& op) {
    ++op.standing.required;
    if (best.passed) {
      ++op.standing.passed;
      Weaken(op.standing.sensitivity, best.sensitivity);
    } else if (best.inconclusive) {
      op.inconclusive.push_back(record.line);
    } else if (best.excused) {
      ++op.standing.waived;
    } else if (!best.blindness.empty()) {
      Refuse("blind", name, record.line, best.blindness);
    } else if (!best.failed) {
      const bool lax = !best.lax.empty();
      Refuse(lax ? "declarations" : "unsupported", lax ? best.lax : name, record.line,
             lax ? "" : best.reason);
    }
  }

  // Constraints, or a user's own rules, may leave only cases that are optional or exempt.
  void RefuseIfEmpty(const OpStanding& op) {
    if (op.passed > 0) return;
    certificate_.refusals.push_back(
        {"empty", op.op, op.required, "",
         op.required > 0
             ? fmt::format("{} were required", op.required)
             : "each has an optional feature, which a profile of your own can require"});
  }

  void Bound(const std::string& rule, const std::string& op, const std::vector<std::string>& lines,
             int64_t limit) {
    if (std::ssize(lines) <= limit) return;
    certificate_.refusals.push_back(
        {rule, op, std::ssize(lines), lines[0], fmt::format("at most {} may be", limit)});
  }

  // The shortest case is kept as the example.
  void Refuse(const std::string& rule, const std::string& subject, const std::string& line,
              const std::string& detail) {
    std::vector<Refusal>& all = certificate_.refusals;
    const auto known = std::find_if(all.begin(), all.end(), [&](const Refusal& refusal) {
      return refusal.rule == rule && refusal.subject == subject;
    });
    if (known == all.end()) return all.push_back({rule, subject, 1, line, detail});
    if (line.size() < known->example.size()) *known = {rule, subject, known->count, line, detail};
    ++known->count;
  }

  const Profile& profile_;
  Waivers& waivers_;
  Certificate certificate_;
  std::vector<Variant> variants_;
  std::map<const CaseKind*, OpTally> ops_;
  std::map<std::pair<std::string, std::string>, DeclarationUse> declarations_;
};

void CheckCase(const Profile& profile, const CaseRecord& record) {
  const int64_t in_sweep = record.index - std::ssize(profile.list);
  const Case test = ParseCase(record.line);
  if (in_sweep < 0
          ? test != profile.list[record.index]
          : test.kind != profile.kinds[in_sweep / profile.sweep_cases] || !profile.InScope(test)) {
    throw InputError(fmt::format("case {} is not the one in the {} of {}", record.index,
                                 in_sweep < 0 ? "list" : "sweep", profile.Label()));
  }
}

}  // namespace

CheckRecord RecordOf(const Outcome& outcome) {
  // Four digits say enough, and keep the results small.
  const double used = outcome.Failed() || outcome.verdict == Verdict::kWaived
                          ? 0
                          : std::round(outcome.tolerance_used * 1e4) / 1e4;
  CheckRecord check{outcome.verdict, outcome.kind, outcome.message, outcome.implementation, used};
  if (outcome.sensitivity) check.sensitivity = Abridged(*outcome.sensitivity);
  check.witness = outcome.witness;
  check.blind = outcome.blind;
  bool any = false;
  for (const worker::Settings& run : outcome.declarations) {
    Texts& declared = check.declared.emplace_back();
    for (const auto& [name, value] : run) {
      if (name != "implementation" && name != "device_seconds" && !name.starts_with("info.")) {
        declared[name] = value;
        any = true;
      }
    }
  }
  if (!any) check.declared.clear();
  return check;
}

Outcome OutcomeOf(const CheckRecord& check) {
  return {.verdict = check.verdict,
          .kind = check.kind,
          .message = check.message,
          .implementation = check.implementation,
          .tolerance_used = check.tolerance_used,
          .sensitivity = check.sensitivity,
          .witness = check.witness,
          .blind = check.blind};
}

std::string Unacceptable(const Profile& profile, const CaseFields& fields,
                         const VariantFacts& variant, const CheckRecord& check) {
  for (const Texts& in_force : InForce(variant, check)) {
    for (const auto& [name, value] : in_force) {
      if (!profile.Accepts(fields, name, value)) return fmt::format("{}={}", name, value);
    }
  }
  return "";
}

void CheckComplete(const Profile& profile, const Results& results) {
  if (results.plan.list_sha256 != profile.list_digest ||
      results.plan.profile_sha256 != profile.Digest()) {
    throw InputError(
        fmt::format("the results were made with a wrong {}, not that of {}",
                    results.plan.list_sha256 != profile.list_digest ? "list" : "set of rules",
                    profile.Label()));
  }
  std::vector<bool> seen(profile.CaseCount());
  for (const CaseRecord& record : results.cases) {
    if (record.index < 0 || record.index >= profile.CaseCount()) {
      throw InputError(fmt::format("{} has no case {}", profile.Label(), record.index));
    }
    if (seen[record.index]) throw InputError(fmt::format("case {} is duplicated", record.index));
    seen[record.index] = true;
    CheckCase(profile, record);
  }
  if (const auto missing = std::count(seen.begin(), seen.end(), false)) {
    throw InputError(fmt::format("{} of {} results are missing, the first for case {}", missing,
                                 seen.size(),
                                 std::find(seen.begin(), seen.end(), false) - seen.begin()));
  }
}

Certificate Assess(const Profile& profile, const Results& results, Waivers waivers) {
  Assessor assessor(profile, results.plan, waivers);
  for (const CaseRecord& record : results.cases) assessor.Add(record);
  return assessor.Finish();
}

}  // namespace opcert
