#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include "generators/case/case_line.h"
#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"

namespace opcert::detection {
namespace {

constexpr int64_t kSmall = 64;
constexpr int64_t kTargetPercent = 90;

using Checks = std::vector<FailedCheck>;

bool Matches(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void PrintGroups(std::string_view name, const std::vector<FailureGroup>& groups) {
  fmt::print("- `{}`\n", name);
  for (const FailureGroup& group : groups) {
    fmt::print("  - {} {}: `{}`; needs {}; {}\n", group.count, Name(group.kind),
               group.shrunk.substr(0, group.shrunk.find(" values.")), fmt::join(group.needs, ", "),
               group.where);
  }
}

struct Singles {
  std::vector<int64_t> sizes;
  int64_t small = 0;
  int64_t least = 0;
  int64_t one_group = 0;
  int64_t both = 0;
  int64_t most_groups = 0;
  int64_t located = 0;
  int64_t locatable = 0;

  // Returns whether the report is all that it should be.
  bool Add(const Variant& fault, const std::vector<FailureGroup>& groups) {
    std::map<const CaseKind*, int64_t> per_op;
    int64_t size = INT64_MAX;
    int64_t count = 0;
    bool said = false;
    const std::string where = Info(fault, "where");
    for (const FailureGroup& group : groups) {
      const Case shrunk = ParseCase(group.shrunk);
      size = std::min(size, shrunk.Describe().InputElements());
      count = std::max(count, ++per_op[shrunk.kind]);
      said = said || (!where.empty() && Matches(group.where, where));
    }
    const int64_t needed = std::atoll(Info(fault, "least_inputs").c_str());
    const bool shrunk = size <= std::max(kSmall, 2 * needed);
    sizes.push_back(size);
    small += size <= kSmall;
    least += shrunk;
    one_group += count == 1;
    both += shrunk && count == 1;
    most_groups = std::max(most_groups, count);
    locatable += !where.empty();
    located += said;
    return shrunk && count == 1 && (said || where.empty());
  }
};

bool MeasureSingles(const Plan& plan, const std::vector<Checks>& failures) {
  Singles singles;
  for (size_t f = 0; f < failures.size(); ++f) {
    if (failures[f].empty()) continue;
    const std::vector<FailureGroup> groups = Triage(failures[f], {plan.jobs});
    if (!singles.Add(plan.faults[f], groups) || plan.verbose)
      PrintGroups(plan.faults[f].name, groups);
  }
  const int64_t found = std::ssize(singles.sizes);
  fmt::print("\n| Of the faults found in {} cases an op | |\n|---|---|\n", plan.cases);
  fmt::print("| Median input elements after shrinking | {} |\n", Median(singles.sizes));
  fmt::print("| At most {} input elements | {} |\n", kSmall, Share(singles.small, found));
  fmt::print("| That, or at most twice what the trigger needs | {} |\n",
             Share(singles.least, found));
  fmt::print("| One group in each op | {} |\n", Share(singles.one_group, found));
  fmt::print("| Both | {} |\n", Share(singles.both, found));
  fmt::print("| Most groups for one fault | {} |\n", singles.most_groups);
  fmt::print("| Tail, border, batch or group named in words | {} |\n\n",
             Share(singles.located, singles.locatable));
  return 100 * singles.both >= kTargetPercent * found &&
         100 * singles.located >= kTargetPercent * singles.locatable;
}

using Trio = std::array<const Variant*, 3>;

// The two most frequent mismatches of the op that declare nothing, and the rarest that has a
// failing case to itself.
std::optional<Trio> ChooseTrio(const CaseKind& kind, const std::vector<Checks>& failures) {
  std::vector<Checks> ranked;
  for (Checks checks : failures) {
    // The trio runs in this process, which a stray access to a far view would end.
    if (!checks.empty() && checks[0].variant->claims.opt_ins.Accepts(kFarStrides)) continue;
    std::erase_if(checks, [&](const FailedCheck& check) {
      return check.op != &kind || check.kind != FailureKind::kMismatch ||
             check.variant->claims.arithmetic != Declarations();
    });
    if (!checks.empty()) ranked.push_back(std::move(checks));
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const Checks& a, const Checks& b) { return a.size() > b.size(); });
  const auto alone = [&](const FailedCheck& check) {
    const auto same = [&](const FailedCheck& other) { return other.index == check.index; };
    return std::none_of(ranked[0].begin(), ranked[0].end(), same) &&
           std::none_of(ranked[1].begin(), ranked[1].end(), same);
  };
  for (size_t rare = ranked.size(); rare-- > 2;) {
    if (std::none_of(ranked[rare].begin(), ranked[rare].end(), alone)) continue;
    return Trio{ranked[0][0].variant, ranked[1][0].variant, ranked[rare][0].variant};
  }
  return std::nullopt;
}

// A fault is reported if it has a group of its own, whose case fails with that fault alone.
bool AllReported(Trio trio, const std::vector<FailureGroup>& groups) {
  std::array<std::vector<size_t>, 3> shown;
  for (size_t f = 0; f < 3; ++f) {
    WorkerLink link(*trio[f]);
    for (size_t g = 0; g < groups.size(); ++g) {
      Trial trial(ParseCase(groups[g].shrunk));
      if (Check(trial, link).Failed()) shown[f].push_back(g);
    }
  }
  for (const size_t a : shown[0]) {
    for (const size_t b : shown[1]) {
      const auto third = [&](size_t c) { return a != b && c != a && c != b; };
      if (std::any_of(shown[2].begin(), shown[2].end(), third)) return true;
    }
  }
  return false;
}

bool MeasureTrios(const Plan& plan, const Suite& suite, const std::vector<Checks>& failures) {
  std::string table =
      "| Op | Three faults at once, the last one rare | Failures | Groups | All reported "
      "|\n|---|---|---|---|---|\n";
  bool holds = true;
  for (const CaseKind& kind : AllCaseKinds()) {
    const std::optional<Trio> trio = ChooseTrio(kind, failures);
    if (!trio) continue;
    const auto [a, b, c] = *trio;
    Variant mixed = OpenBackend(fmt::format("faulty:{}+{}+{}", a->name, b->name, c->name),
                                {.in_process = true})[0];
    mixed.declarations.push_back({"info.ops", std::string(kind.op->name)});
    const Checks checks = Failures(suite, {&mixed}, false, 1)[0];
    const std::vector<FailureGroup> groups = Triage(checks, {plan.jobs});
    const bool reported = AllReported(*trio, groups);
    if (!reported || plan.verbose) PrintGroups(mixed.name, groups);
    table += fmt::format("| {} | `{}` | {} | {} | {} |\n", kind.op->name, mixed.name, checks.size(),
                         groups.size(), YesNo(reported));
    holds = holds && reported;
  }
  fmt::print("\n{}", table);
  return holds;
}

}  // namespace

bool MeasureReports(const Plan& plan) {
  fmt::print("## Shrinking and grouping\n\n");
  const Suite suite = LoadSuite("quick", {static_cast<uint64_t>(plan.first_seed), plan.cases});
  const std::vector<Checks> failures = Failures(suite, Pointers(plan.faults), false, plan.jobs);
  const bool singles_hold = MeasureSingles(plan, failures);
  return MeasureTrios(plan, suite, failures) && singles_hold;
}

}  // namespace opcert::detection
