#include <fmt/format.h>
#include <fmt/ranges.h>
#include <regex.h>

#include "generators/case/case_line.h"
#include "generators/data/random.h"
#include "suites/detection/detection.h"
#include "suites/detection/needs_check.h"
#include "suites/detection/sweep.h"
#include "suites/diagnose/lab.h"
#include "suites/report/files.h"
#include "suites/report/formats/json_report.h"
#include "suites/runner/catalog.h"
#include "suites/runner/judge.h"

namespace opcert::detection {
namespace {

constexpr int64_t kSmall = 64;
constexpr int64_t kTruePercent = 95;
constexpr int64_t kTargetPercent = 90;

using Checks = std::vector<FailedCheck>;

bool Matches(const std::string& text, const std::string& pattern) {
  regex_t compiled;
  if (regcomp(&compiled, pattern.c_str(), REG_EXTENDED | REG_NOSUB) != 0) return false;
  const bool found = regexec(&compiled, text.c_str(), 0, nullptr, 0) == 0;
  regfree(&compiled);
  return found;
}

void PrintGroups(std::string_view name, int64_t seed, const std::vector<FailureGroup>& groups) {
  fmt::print("- `{}`, seed {}\n", name, seed);
  for (const FailureGroup& group : groups) {
    fmt::print("  - {} {}: `{}`; needs {}; {}\n", group.count, Name(group.kind),
               group.shrunk.substr(0, group.shrunk.find(" values.")), fmt::join(group.needs, ", "),
               group.where);
  }
}

// In an order that the seed chooses, so that several seeds cover more faults.
std::vector<Variant> SampledFaults(const Plan& plan, int64_t seed) {
  std::vector<Variant> faults = plan.faults;
  std::ranges::sort(faults, {}, [&](const Variant& v) { return Mix(Hash(v.name) + seed); });
  if (plan.sample > 0 && plan.sample < std::ssize(faults)) faults.resize(plan.sample);
  for (Variant& fault : faults) {
    // In this process, buffers meet at one address by chance.
    if (Info(fault, "class") == "reuse") fault = OpenBackend(fault.Label(), {}).at(0);
  }
  return faults;
}

// A few large cases take most of a sweep's time.
Suite WithoutCostlyCases(Suite suite, int64_t most_price) {
  for (Source& source : suite.sources) {
    source.cases = [all = source.cases, most_price](int64_t first, int64_t count) {
      std::vector<Case> cases = all(first, count);
      std::erase_if(cases, [&](const Case& test) { return RunPrice(test) > most_price; });
      return cases;
    };
  }
  return suite;
}

struct Triaged {
  std::vector<FailureGroup> groups;
  bool cut_short;
};

Triaged TriageInTime(const Checks& checks, const Plan& plan, int64_t seed) {
  const Clock::time_point start = Clock::now();
  Investigation investigation(
      checks, {.jobs = plan.jobs, .deadline = start + std::chrono::seconds(plan.shrink_seconds)});
  investigation.Shrink();
  const Report report = {.seconds = SecondsSince(start),
                         .failures = investigation.Groups(),
                         .notes = investigation.Notes()};
  if (!plan.keep.empty()) {
    WriteFile(fmt::format("{}/{}.{}.json", plan.keep, checks[0].variant->Label(), seed),
              ReportJson(report));
  }
  return {report.failures, !report.notes.empty()};
}

struct Singles {
  std::vector<int64_t> sizes;
  int64_t tried = 0;
  int64_t one_group = 0;
  int64_t needs_hold = 0;
  int64_t both = 0;
  int64_t with_needs = 0;
  int64_t cut_short = 0;
  int64_t least = 0;
  int64_t most_groups = 0;
  int64_t located = 0;
  int64_t locatable = 0;
  NeedsCheck needs;
  std::vector<std::string> both_by_seed;

  // Returns whether the report is all that it should be.
  bool Add(const Variant& fault, const Triaged& triaged) {
    std::map<const CaseKind*, int64_t> per_op;
    int64_t size = INT64_MAX;
    int64_t count = 0;
    bool said = false;
    const std::string where = Info(fault, "where");
    const int64_t stated = needs.stated;
    needs.broken.clear();
    for (const FailureGroup& group : triaged.groups) {
      const Case shrunk = ParseCase(group.shrunk);
      size = std::min(size, shrunk.Describe().InputElements());
      count = std::max(count, ++per_op[shrunk.kind]);
      said = said || (!where.empty() && Matches(group.where, where));
      CheckNeeds(group, fault, needs);
    }
    // One that was not shrunk has one group and no false need, for nothing.
    const bool is_true = count == 1 && needs.broken.empty() && !triaged.cut_short;
    sizes.push_back(size);
    least += size <= std::max<int64_t>(kSmall, 2 * std::atoll(Info(fault, "least_inputs").c_str()));
    one_group += count == 1;
    needs_hold += needs.broken.empty();
    both += is_true;
    with_needs += needs.stated > stated;
    cut_short += triaged.cut_short;
    most_groups = std::max(most_groups, count);
    locatable += !where.empty();
    located += said;
    return is_true && (said || where.empty());
  }

  void AddSeed(const Plan& plan, int64_t seed, const std::vector<Checks>& failures) {
    const int64_t found_before = std::ssize(sizes);
    const int64_t both_before = both;
    tried += std::ssize(failures);
    for (const Checks& checks : failures) {
      if (checks.empty()) continue;
      const Variant& fault = *checks[0].variant;
      const Triaged triaged = TriageInTime(checks, plan, seed);
      if (Add(fault, triaged) && !plan.verbose) continue;
      PrintGroups(fault.name, seed, triaged.groups);
      for (const std::string& broken : needs.broken) fmt::print("  - {}\n", broken);
      if (triaged.cut_short) fmt::print("  - shrinking was cut short\n");
    }
    both_by_seed.push_back(Share(both - both_before, std::ssize(sizes) - found_before));
  }

  // Returns whether the targets hold.
  bool Print(const Plan& plan) const {
    const int64_t found = std::ssize(sizes);
    const auto row = [](std::string_view what, const auto& figure) {
      fmt::print("| {} | {} |\n", what, figure);
    };
    fmt::print("\n| One fault on one seed, at {} cases an op | |\n|---|---|\n", plan.cases);
    row("Found", Share(found, tried));
    row("One group in each op", Share(one_group, found));
    row("Every `needs` holds", Share(needs_hold, found));
    row("Both, and shrinking ended in time", Share(both, found));
    row("The same, by seed", fmt::format("{}", fmt::join(both_by_seed, ", ")));
    row(fmt::format("Shrinking ran past {} s", plan.shrink_seconds), cut_short);
    row("Most groups for one fault", most_groups);
    row("Some need is stated", Share(with_needs, found));
    row("Stated needs that can be taken away alone", Share(needs.tested, needs.stated));
    row("Median input elements after shrinking", Median(sizes));
    row(fmt::format("At most {}, or twice what the trigger needs", kSmall), Share(least, found));
    row("Tail, border, batch or group named in words", Share(located, locatable));
    return 100 * both >= kTruePercent * found && 100 * located >= kTargetPercent * locatable;
  }
};

using Mixture = std::vector<const Checks*>;  // Each fault's failures, when it is alone.

// Whether the fault fails a case that the others pass.
bool ShowsAlone(const Checks& fault, const Mixture& mixture) {
  return std::ranges::any_of(fault, [&](const FailedCheck& check) {
    return std::ranges::none_of(mixture, [&](const Checks* other) {
      return other != &fault && std::ranges::count(*other, check.line, &FailedCheck::line);
    });
  });
}

// The mismatches of the op, for each fault that can run with others in this process.
std::vector<Checks> Mixable(const CaseKind& kind, const std::vector<Checks>& failures) {
  std::vector<Checks> mixable;
  for (const Checks& all : failures) {
    if (all.empty()) continue;
    const Variant& fault = *all[0].variant;
    if (fault.backend != "faulty" || !fault.command.empty() ||
        fault.claims.arithmetic != Declarations())
      continue;
    Checks checks;
    std::ranges::copy_if(all, std::back_inserter(checks), [&](const FailedCheck& check) {
      return check.op == &kind && check.kind == FailureKind::kMismatch;
    });
    if (!checks.empty()) mixable.push_back(std::move(checks));
  }
  return mixable;
}

// Whether each fault from `next` on has a group of its own, whose case fails with that fault alone.
bool EachReported(const Mixture& mixture, size_t next, const std::vector<FailureGroup>& groups) {
  if (next == mixture.size()) return true;
  WorkerLink link(*mixture[next]->front().variant);
  for (int64_t g = 0; g < std::ssize(groups); ++g) {
    Trial trial(ParseCase(groups[g].shrunk));
    if (!Check(trial, link).Failed()) continue;
    std::vector<FailureGroup> rest = groups;
    rest.erase(rest.begin() + g);
    if (EachReported(mixture, next + 1, rest)) return true;
  }
  return false;
}

struct Mixtures {
  int64_t tried = 0;
  int64_t apart = 0;

  void Add(const Plan& plan, int64_t seed, const Suite& suite, const Mixture& mixture) {
    std::vector<std::string> names;
    for (const Checks* checks : mixture) names.push_back(checks->front().variant->name);
    Variant mixed =
        OpenBackend(fmt::format("faulty:{}", fmt::join(names, "+")), {.in_process = true})[0];
    mixed.declarations.push_back({"info.ops", std::string(mixture[0]->front().op->op->name)});
    const Checks checks = Failures(suite, {&mixed}, false, 1)[0];
    const std::vector<FailureGroup> groups = TriageInTime(checks, plan, seed).groups;
    const bool reported = EachReported(mixture, 0, groups);
    if (!reported || plan.verbose) PrintGroups(mixed.name, seed, groups);
    ++tried;
    apart += reported;
  }
};

// Pairs are neighbours in the sample's order. The trio is the two most frequent faults of the op,
// and the rarest that has a failing case to itself.
void MixFaults(const Plan& plan, int64_t seed, const Suite& suite, std::vector<Checks> faults,
               Mixtures& pairs, Mixtures& trios) {
  int64_t paired = 0;
  for (size_t i = 0; i + 1 < faults.size() && paired < plan.pairs; i += 2) {
    const Mixture pair = {&faults[i], &faults[i + 1]};
    if (!ShowsAlone(*pair[0], pair) || !ShowsAlone(*pair[1], pair)) continue;
    pairs.Add(plan, seed, suite, pair);
    ++paired;
  }
  std::ranges::stable_sort(faults, std::greater(), &Checks::size);
  for (size_t rare = faults.size(); rare-- > 2 && plan.pairs > 0;) {
    const Mixture trio = {&faults[0], &faults[1], &faults[rare]};
    if (ShowsAlone(faults[rare], trio)) return trios.Add(plan, seed, suite, trio);
  }
}

}  // namespace

bool MeasureReports(const Plan& plan) {
  fmt::print("## Shrinking and grouping\n\n");
  Singles singles;
  Mixtures pairs;
  Mixtures trios;
  for (int64_t seed = plan.first_seed; seed < plan.first_seed + plan.seeds; ++seed) {
    const std::vector<Variant> faults = SampledFaults(plan, seed);
    Suite suite = LoadSuite("quick", {static_cast<uint64_t>(seed), plan.cases});
    if (plan.most_price > 0) suite = WithoutCostlyCases(std::move(suite), plan.most_price);
    const std::vector<Checks> failures = Failures(suite, Pointers(faults), false, plan.jobs);
    singles.AddSeed(plan, seed, failures);
    for (const CaseKind& kind : AllCaseKinds()) {
      MixFaults(plan, seed, suite, Mixable(kind, failures), pairs, trios);
    }
  }
  const bool singles_hold = singles.Print(plan);
  fmt::print("| Two faults at once each have a group | {} |\n", Share(pairs.apart, pairs.tried));
  fmt::print("| So do an op's two commonest and its rarest | {} |\n",
             Share(trios.apart, trios.tried));
  return singles_hold && 100 * pairs.apart >= kTargetPercent * pairs.tried;
}

}  // namespace opcert::detection
