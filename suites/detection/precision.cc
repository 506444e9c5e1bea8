#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/runner/catalog.h"

namespace opcert::detection {
namespace {

constexpr int64_t kPrecisionTargetPercent = 80;

// Per variant.
std::vector<std::vector<FailureGroup>> MismatchGroups(const Plan& plan,
                                                      const std::vector<Variant>& variants) {
  const Suite suite = LoadSuite("quick", {static_cast<uint64_t>(plan.first_seed), plan.cases});
  std::vector<std::vector<FailureGroup>> groups;
  for (std::vector<FailedCheck>& checks : Failures(suite, Pointers(variants), false, plan.jobs)) {
    std::erase_if(checks, [](const FailedCheck& c) { return c.kind != FailureKind::kMismatch; });
    groups.push_back(Triage(std::move(checks), {plan.jobs}));
  }
  return groups;
}

bool IsExcused(const FailureGroup& group) { return !group.precision.passes_with.empty(); }

void PrintFindings(const Variant& variant, const std::vector<FailureGroup>& groups) {
  std::set<std::string> findings;
  for (const FailureGroup& group : groups) findings.insert(group.precision.finding);
  fmt::print("- `{}`: {}\n", variant.name, fmt::join(findings, "; "));
}

// Whether it names a declaration that the variant left out, or one that the general one implies.
bool NamesTheTruth(const Variant& variant, const FailureGroup& group) {
  const std::string declares = " " + Info(variant, "declares") + " ";
  return std::ranges::any_of(group.precision.passes_with, [&](const std::string& declaration) {
    const auto left_out = [&](size_t end) {
      return declares.find(" " + declaration.substr(0, end) + " ") != std::string::npos;
    };
    return left_out(declaration.find('=')) || left_out(declaration.find('.'));
  });
}

bool MeasureUndeclared(const Plan& plan) {
  std::vector<Variant> silent;
  for (const Variant& variant : plan.correct) {
    if (Info(variant, "declares").empty()) continue;
    silent.push_back(
        OpenBackend("correct:" + variant.name + "+undeclared", {.in_process = true})[0]);
  }
  const auto groups = MismatchGroups(plan, silent);
  int64_t total = 0;
  int64_t excused = 0;
  int64_t true_ones = 0;
  for (size_t v = 0; v < silent.size(); ++v) {
    const int64_t named = std::ranges::count_if(
        groups[v], [&](const FailureGroup& group) { return NamesTheTruth(silent[v], group); });
    total += std::ssize(groups[v]);
    excused += std::ranges::count_if(groups[v], IsExcused);
    true_ones += named;
    if (plan.verbose || named < std::ssize(groups[v])) PrintFindings(silent[v], groups[v]);
  }
  fmt::print("\n| Groups of the correct variants, run without their declarations | |\n|---|---|\n");
  fmt::print("| A declaration is named | {} |\n", Share(excused, total));
  fmt::print("| It is one that was left out | {} |\n\n", Share(true_ones, total));
  return 100 * true_ones >= kPrecisionTargetPercent * total;
}

void MeasureFaults(const Plan& plan) {
  const auto groups = MismatchGroups(plan, plan.faults);
  int64_t found = 0;
  int64_t excused = 0;
  for (size_t f = 0; f < groups.size(); ++f) {
    found += !groups[f].empty();
    if (std::ranges::none_of(groups[f], IsExcused)) continue;
    ++excused;
    PrintFindings(plan.faults[f], groups[f]);
  }
  fmt::print("\nA declaration is named for {} of the faults that give a mismatch.\n",
             Share(excused, found));
}

}  // namespace

bool MeasurePrecision(const Plan& plan) {
  fmt::print("## Bugs and rounding choices\n\n");
  const bool holds = MeasureUndeclared(plan);
  MeasureFaults(plan);
  return holds;
}

}  // namespace opcert::detection
