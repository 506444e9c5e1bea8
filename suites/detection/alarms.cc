#include <map>

#include "generators/draw/schedule.h"
#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/run/run.h"

namespace opcert::detection {
namespace {

// A case meets about this many correct variants.
constexpr int64_t kVariantsPerCase = 10;
constexpr Budget kSmallBudget = {.work = 1000};

struct AlarmTally {
  Counts counts;
  double used = 0;
  std::string closest;

  int64_t Judged() const { return counts.checks - counts.unsupported; }
};

Suite Generated(const char* name, uint64_t seed, int64_t cases) {
  Suite suite = LoadSuite(name, {seed, cases});
  std::erase_if(suite.sources, [](const Source& source) { return !source.generated; });
  return suite;
}

// Short sums come nearest to their bounds, and cost least.
Suite Small(uint64_t seed, int64_t cases) {
  Suite suite;
  for (const CaseKind& kind : AllCaseKinds()) {
    const auto draw = [&kind, seed](int64_t first, int64_t count) {
      std::vector<Case> drawn;
      const auto keep = [&](const Case& test) {
        drawn.push_back(test);
        return true;
      };
      DrawUnscheduled({&kind, SweepMode::kPlain, seed, fmt::format("small {}", first)}, count, keep,
                      kSmallBudget);
      return drawn;
    };
    suite.sources.push_back(
        {.count = cases, .block = kScheduleBlock, .generated = true, .kind = &kind, .cases = draw});
  }
  return suite;
}

void Run(const Plan& plan, const Suite& suite, uint64_t seed,
         std::map<std::string, AlarmTally>& by_op, AlarmTally& total) {
  for (const CaseKind& kind : AllCaseKinds()) {
    const std::string op(kind.op->name);
    std::vector<Variant> variants = plan.correct;
    std::erase_if(variants, [&](const Variant& variant) { return !Concerns(variant, op); });
    if (variants.empty()) continue;
    const Report report =
        RunSuite(suite, variants, {.seed = seed, .ops = {op}, .jobs = plan.jobs}).report;
    AlarmTally& tally = by_op[op];
    tally.counts += report.Summary();
    total.counts += report.Summary();
    for (const VariantReport& variant : report.variants) {
      for (const Cell& cell : variant.cells) {
        // A correctly rounded 16-bit result uses all of its room, which says nothing of the rest.
        if (cell.type != "f32" || cell.tolerance_used <= tally.used) continue;
        tally.used = cell.tolerance_used;
        tally.closest = variant.variant;
      }
    }
    for (const FailureGroup& group : report.failures) {
      fmt::print("- {} false alarms: {}\n  `{}`\n", group.count, group.message, group.replay);
    }
  }
}

}  // namespace

bool MeasureAlarms(const Plan& plan) {
  fmt::print("## False alarms\n\n");
  std::map<std::string, AlarmTally> by_op;
  AlarmTally total;
  const int64_t ops = std::ranges::count_if(AllCaseKinds(), [&](const CaseKind& kind) {
    const auto has = [&](const Variant& variant) { return Concerns(variant, kind.op->name); };
    return std::ranges::any_of(plan.correct, has);
  });
  const auto cases_for = [&](int64_t checks) {
    return checks / kVariantsPerCase / std::max<int64_t>(ops, 1) + 1;
  };
  const int64_t cases = cases_for(plan.alarm_checks);
  auto seed = static_cast<uint64_t>(plan.first_seed);
  Run(plan, Generated("special", seed, cases / 20 + 1), seed, by_op, total);
  for (int round = 0; round < 8 && total.Judged() < plan.alarm_checks; ++round, ++seed) {
    Run(plan, Generated("standard", seed, cases / 4 + 1), seed, by_op, total);
  }
  const int64_t of_suites = total.Judged();
  for (int round = 0; round < 40 && total.Judged() < of_suites + plan.small_checks;
       ++round, ++seed) {
    Run(plan, Small(seed, cases_for(plan.small_checks / 20)), seed, by_op, total);
  }
  fmt::print("{} checks of `standard` and `special`, and {} of small cases.\n\n", of_suites,
             total.Judged() - of_suites);
  fmt::print(
      "| Op | Checks | Alarms | Inconclusive | Largest share of a tolerance used, in f32 "
      "|\n|---|---|---|---|---|\n");
  const auto print = [](std::string_view name, const AlarmTally& tally) {
    fmt::print("| {} | {} | {} | {} | {} |\n", name, tally.Judged(), tally.counts.failed,
               tally.counts.inconclusive,
               tally.used > 0 ? fmt::format("{:.2f} (`{}`)", tally.used, tally.closest) : "");
  };
  for (const auto& [op, tally] : by_op) print(op, tally);
  print(fmt::format("all, on {} backends", plan.correct.size()), total);
  return total.counts.failed == 0 && total.Judged() >= plan.alarm_checks + plan.small_checks;
}

}  // namespace opcert::detection
