#include "suites/run/counting.h"

#include "generators/case/case_line.h"
#include "generators/data/random.h"

namespace opcert {
namespace {

constexpr size_t kMaxReasons = 100;

}  // namespace

std::vector<VariantReport> VariantReports(const std::vector<Variant>& variants) {
  std::vector<VariantReport> reports;
  for (const Variant& variant : variants) {
    VariantReport& report = reports.emplace_back(VariantReport{variant.backend, variant.name});
    for (const auto& [name, value] : variant.declarations) {
      // Only constraints and opt-ins can come twice.
      std::string& known = report.declarations[name];
      known = known.empty()              ? value
              : DeclaresConstraint(name) ? fmt::format("({}) and ({})", known, value)
                                         : fmt::format("{},{}", known, value);
    }
  }
  return reports;
}

void Count(const Case& test, const Outcome& outcome, VariantReport& report) {
  const std::string_view type = Name(test.MainType());
  const std::string_view wtype = Name(test.WeightType());
  Cell& cell = report.CellFor(test.Definition().name, type, wtype == type ? "" : wtype);
  if (outcome.verdict == Verdict::kPass) Weaken(cell.sensitivity, outcome.sensitivity);
  cell.counts.Add(outcome.verdict);
  if (outcome.Failed()) {
    cell.failed_digest +=
        static_cast<uint32_t>(Mix(Hash(CaseLine(test)) + Hash(Name(outcome.kind))));
  }
  cell.tolerance_used = std::max(cell.tolerance_used, outcome.tolerance_used);
  if (outcome.verdict != Verdict::kUnsupported) return;
  for (auto* reasons : {&report.unsupported_reasons, &report.reasons_by_op[cell.op]}) {
    const bool kept = reasons->size() < kMaxReasons || reasons->contains(outcome.message);
    ++(*reasons)[kept ? outcome.message : std::string(kOtherReasons)];
  }
}

void NameIfInconclusive(int64_t index, const Case& test, const std::vector<Variant>& variants,
                        const Outcomes& outcomes, std::vector<InconclusiveCase>& cases) {
  InconclusiveCase* named = nullptr;
  for (size_t v = 0; v < variants.size(); ++v) {
    const std::optional<Outcome>& outcome = outcomes[v];
    if (!outcome || outcome->verdict != Verdict::kInconclusive) continue;
    if (!named)
      named = &cases.emplace_back(InconclusiveCase{index, CaseLine(test), outcome->message});
    named->variants.push_back(variants[v].Label());
  }
}

}  // namespace opcert
