#include "generators/draw/schedule.h"
#include "suites/plan/suite_file.h"

namespace opcert {
namespace {

// Each is judged by one declaration, and would prove little without it.
constexpr std::pair<SweepMode, bool Declarations::*> kSpecialSweeps[] = {
    {SweepMode::kNonfinite, &Declarations::propagates_nonfinite},
    {SweepMode::kSubnormal, &Declarations::keeps_subnormals},
};

Source SourceOf(const Sweep& sweep, int64_t count) {
  return {.count = count,
          .block = kScheduleBlock,
          .generated = true,
          .kind = sweep.kind,
          .cases = [sweep](int64_t first, int64_t size) {
            return ScheduleBlock(sweep, first / kScheduleBlock, size);
          }};
}

}  // namespace

void ReadSweep(const toml::table& table, const std::string& name, const SuiteOptions& options,
               Suite& suite) {
  CheckKeys(table, {"ops", "cases", "mode", "special_percent"});
  std::vector<const CaseKind*> kinds;
  ForEachText(table, "ops", [&](const std::string& op) { kinds.push_back(&FindCaseKind(op)); });
  if (!table.contains("ops")) {
    for (const CaseKind& kind : AllCaseKinds()) kinds.push_back(&kind);
  }
  const SweepMode mode = ParseSweepMode(TextIn(table, "mode", "plain"));
  const int64_t count = options.cases.value_or(CountIn(table, "cases", 2000));
  for (const CaseKind* kind : kinds) {
    suite.sources.push_back(SourceOf({kind, mode, options.seed, name}, count));
  }
  const int64_t percent = CountIn(table, "special_percent", 0);
  if (percent > 100) throw InputError("special_percent may be at most 100");
  const int64_t specials = count / 100 * percent + count % 100 * percent / 100;
  for (const auto& [special_mode, requirement] : kSpecialSweeps) {
    for (const CaseKind* kind : kinds) {
      if (specials == 0 || !TakesSpecials(*kind)) continue;
      suite.sources.push_back(SourceOf({kind, special_mode, options.seed, name}, specials));
      suite.sources.back().requirement = requirement;
    }
  }
}

}  // namespace opcert
