#include "suites/report/diff.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "suites/report/grouping/same_fault.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/report/wording/unsupported.h"

namespace opcert {
namespace {

// Between different cases, the share of unsupported ones must move by this many standard errors.
constexpr double kSignificant = 5;

bool SameCases(const Report& a, const Report& b) {
  const auto choice = [](const Report& r) {
    return std::tie(r.version, r.suite, r.seed, r.shard, r.shards, r.selection, r.constraints);
  };
  return choice(a) == choice(b) && a.complete && b.complete && !a.selection.contains("time");
}

const VariantReport* FindVariant(const Report& report, const std::string& label) {
  const auto found = std::find_if(report.variants.begin(), report.variants.end(),
                                  [&](const VariantReport& v) { return v.Label() == label; });
  return found == report.variants.end() ? nullptr : &*found;
}

// Those of the group's op, on one variant of its backend.
std::vector<Cell> CellsNear(const FailureGroup& group, const std::string& name,
                            const Report& report) {
  const VariantReport* variant = FindVariant(report, VariantReport{group.backend, name}.Label());
  std::vector<Cell> cells = variant ? variant->cells : std::vector<Cell>();
  std::erase_if(cells, [&](const Cell& cell) { return cell.op != group.Op(); });
  return cells;
}

// The checks of the group's op, on the variants that showed it.
Counts ChecksNear(const FailureGroup& group, const Report& report) {
  Counts counts;
  for (const std::string& name : group.variants) {
    for (const Cell& cell : CellsNear(group, name, report)) counts += cell.counts;
  }
  return counts;
}

// Of the checks that failed in the group's op, on the variants that showed it.
std::vector<uint32_t> FailedDigests(const FailureGroup& group, const Report& report) {
  std::vector<uint32_t> digests;
  for (const std::string& name : group.variants) {
    uint32_t& digest = digests.emplace_back();
    for (const Cell& cell : CellsNear(group, name, report)) digest += cell.failed_digest;
  }
  return digests;
}

// Each shard shrinks and groups its own failures, so the same ones can come out as other groups.
bool OnlyRegrouped(const FailureGroup& group, const Report& before, const Report& after) {
  const std::vector<uint32_t> digests = FailedDigests(group, before);
  // An older report has no digests.
  return std::ranges::count(digests, 0U) == 0 && digests == FailedDigests(group, after);
}

std::string Headline(const FailureGroup& group) {
  return fmt::format("{} {}: {}", group.backend, Name(group.kind), group.shrunk);
}

void CompareFailures(const Report& before, const Report& after, ReportDiff& diff) {
  for (const FailureGroup& group : after.failures) {
    if (OnlyRegrouped(group, before, after)) continue;
    std::set<std::string> known_on;
    for (const FailureGroup& old : before.failures) {
      if (SameFault(old, group)) known_on.insert(old.variants.begin(), old.variants.end());
    }
    if (known_on.empty()) diff.new_failures.push_back(group);
    for (const std::string& variant : group.variants) {
      if (known_on.empty() || known_on.contains(variant)) continue;
      diff.spread.push_back(fmt::format("to {}: {}", variant, Headline(group)));
    }
  }
  for (const FailureGroup& old : before.failures) {
    const auto same = [&](const FailureGroup& group) { return SameFault(old, group); };
    if (std::ranges::any_of(after.failures, same) || OnlyRegrouped(old, before, after)) continue;
    const Counts was = ChecksNear(old, before);
    const Counts now = ChecksNear(old, after);
    if (now.passed == 0 || now.waived > was.waived ||
        (SameCases(before, after) &&
         (now.unsupported > was.unsupported || now.inconclusive > was.inconclusive ||
          now.failed >= was.failed))) {
      diff.notes.push_back("gone, but not shown to be fixed: " + Headline(old));
    } else {
      diff.fixes.push_back(Headline(old));
    }
  }
}

// Positive if the share of checks in `count` grew, negative if it fell.
int ShareChange(int64_t Counts::*count, const Counts& was, const Counts& now, bool same_cases) {
  const auto share = [](int64_t part, int64_t whole) {
    return static_cast<double>(part) / static_cast<double>(whole);
  };
  const double change = share(now.*count, now.checks) - share(was.*count, was.checks);
  const double pooled = share(was.*count + now.*count, was.checks + now.checks);
  const double error =
      std::sqrt(pooled * (1 - pooled) * (share(1, was.checks) + share(1, now.checks)));
  const double noise = same_cases ? 0 : kSignificant * error;
  return change > noise ? 1 : change < -noise ? -1 : 0;
}

// `both_measure` says whether inconclusive means the same in both, and both know weight types.
void CompareCells(VariantReport before, VariantReport after, bool same_cases, bool both_measure,
                  ReportDiff& diff) {
  if (!both_measure) {
    before.JoinWeightTypes();
    after.JoinWeightTypes();
  }
  const std::set<std::string> lacked = LackedOps(after);
  for (const Cell& cell : before.cells) {
    const Counts& was = cell.counts;
    const Counts now = after.CellFor(cell.op, cell.type, cell.wtype).counts;
    const std::string place = fmt::format("{} {} {}", before.Label(), cell.op, cell.Types());
    // Such an op is sent one case, so most of its types have none.
    if (now.checks == 0 && lacked.contains(cell.op)) {
      if (was.unsupported < was.checks) diff.lost_support.push_back(place + ": the op is gone");
      continue;
    }
    if (now.checks == 0) {
      diff.notes.push_back(place + " was not run again");
      continue;
    }
    const bool same = same_cases && was.checks == now.checks;
    if (same && was.failed > 0 && now.failed > was.failed) {
      diff.spread.push_back(fmt::format("{}: {} failed, was {}", place, now.failed, was.failed));
    }
    // A check that used to pass, and now proves nothing, is lost as surely as one that is refused.
    if (both_measure && ShareChange(&Counts::inconclusive, was, now, same) > 0 &&
        ShareChange(&Counts::passed, was, now, same) < 0) {
      diff.lost_support.push_back(fmt::format("{}: {} of {} inconclusive, was {} of {}", place,
                                              now.inconclusive, now.checks, was.inconclusive,
                                              was.checks));
    }
    const int change = ShareChange(&Counts::unsupported, was, now, same);
    if (change == 0) continue;
    (change > 0 ? diff.lost_support : diff.gained_support)
        .push_back(fmt::format("{}: {} of {} unsupported, was {} of {}", place, now.unsupported,
                               now.checks, was.unsupported, was.checks));
  }
}

}  // namespace

ReportDiff DiffReports(const Report& before, const Report& after) {
  ReportDiff diff;
  const bool same_cases = SameCases(before, after);
  if (!same_cases) {
    diff.notes.emplace_back(
        "the reports are not of the same cases, so a failure may come or go by chance");
  }
  const bool both_measure = before.measures_sensitivity && after.measures_sensitivity;
  if (before.measures_sensitivity != after.measures_sensitivity) {
    diff.notes.emplace_back(
        "one report predates sensitivity, so weight types and inconclusive checks are not "
        "compared");
  }
  CompareFailures(before, after, diff);
  for (const VariantReport& variant : before.variants) {
    if (const VariantReport* later = FindVariant(after, variant.Label())) {
      CompareCells(variant, *later, same_cases, both_measure, diff);
    } else if (variant.Total().passed > 0) {
      diff.lost_support.push_back(variant.Label() + " is gone");
    }
  }
  for (const VariantReport& variant : after.variants) {
    if (FindVariant(before, variant.Label())) continue;
    diff.gained_support.push_back(variant.Label() + " is new");
  }
  return diff;
}

std::string DiffText(const ReportDiff& diff, bool color) {
  std::string text;
  for (const FailureGroup& group : diff.new_failures) {
    text += "new " + FailureText(group, color) + "\n";
  }
  const auto add = [&](std::string_view label, const std::vector<std::string>& lines) {
    for (const std::string& line : lines)
      text += fmt::format("{:<15} {}\n", label, Printable(line));
  };
  add("spread", diff.spread);
  add("lost support", diff.lost_support);
  add("fixed", diff.fixes);
  add("gained support", diff.gained_support);
  add("note", diff.notes);
  return text +
         fmt::format("{}: {} new, {} spread, {} fixed, {} lost support\n",
                     Painted(diff.Regressed() ? "WORSE" : "NO WORSE", !diff.Regressed(), color),
                     diff.new_failures.size(), diff.spread.size(), diff.fixes.size(),
                     diff.lost_support.size());
}

}  // namespace opcert
