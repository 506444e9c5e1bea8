#include "generators/schedule.h"
#include "suites/runner/suite_file.h"

namespace opcert {

void ReadSweep(const toml::table& table, const std::string& name, const SuiteOptions& options,
               Suite& suite) {
  CheckKeys(table, {"ops", "cases", "mode"});
  std::vector<const CaseKind*> kinds;
  ForEachText(table, "ops", [&](const std::string& op) { kinds.push_back(&FindCaseKind(op)); });
  if (!table.contains("ops")) {
    for (const CaseKind& kind : AllCaseKinds()) kinds.push_back(&kind);
  }
  const SweepMode mode = ParseSweepMode(TextIn(table, "mode", "plain"));
  const int64_t count = options.cases.value_or(CountIn(table, "cases", 2000));
  for (const CaseKind* kind : kinds) {
    const Sweep sweep = {kind, mode, options.seed, name};
    suite.sources.push_back(
        {count, kScheduleBlock, true, kind, [sweep](int64_t first, int64_t size) {
           return ScheduleBlock(sweep, first / kScheduleBlock, size);
         }});
  }
}

}  // namespace opcert
