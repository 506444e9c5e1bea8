#include <map>

#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/run/run.h"

namespace opcert::detection {
namespace {

// A case meets about this many correct variants.
constexpr int64_t kVariantsPerCase = 10;

struct Tally {
  Counts counts;
  double used = 0;
  std::string closest;

  int64_t Judged() const { return counts.checks - counts.unsupported; }
};

void Run(const Plan& plan, const char* suite_name, uint64_t seed, int64_t cases,
         std::map<std::string, Tally>& by_op, Tally& total) {
  Suite suite = LoadSuite(suite_name, {seed, cases});
  std::erase_if(suite.sources, [](const Source& source) { return !source.generated; });
  for (const CaseKind& kind : AllCaseKinds()) {
    const std::string op(kind.op->name);
    std::vector<Variant> variants = plan.correct;
    std::erase_if(variants, [&](const Variant& variant) { return !Concerns(variant, op); });
    if (variants.empty()) continue;
    const Report report =
        RunSuite(suite, variants, {.seed = seed, .ops = {op}, .jobs = plan.jobs}).report;
    Tally& tally = by_op[op];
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
  std::map<std::string, Tally> by_op;
  Tally total;
  const int64_t cases = plan.alarm_checks / kVariantsPerCase / std::ssize(AllCaseKinds());
  Run(plan, "special", plan.first_seed, cases / 20 + 1, by_op, total);
  for (int64_t seed = plan.first_seed; seed < plan.first_seed + 8; ++seed) {
    if (total.Judged() >= plan.alarm_checks) break;
    Run(plan, "standard", seed, cases / 4 + 1, by_op, total);
  }
  fmt::print(
      "| Op | Checks | Alarms | Inconclusive | Largest share of a tolerance used, in f32 "
      "|\n|---|---|---|---|---|\n");
  const auto print = [](std::string_view name, const Tally& tally) {
    fmt::print("| {} | {} | {} | {} | {} |\n", name, tally.Judged(), tally.counts.failed,
               tally.counts.inconclusive,
               tally.used > 0 ? fmt::format("{:.2f} (`{}`)", tally.used, tally.closest) : "");
  };
  for (const auto& [op, tally] : by_op) print(op, tally);
  print(fmt::format("all, on {} backends", plan.correct.size()), total);
  return total.counts.failed == 0 && total.Judged() >= plan.alarm_checks;
}

}  // namespace opcert::detection
