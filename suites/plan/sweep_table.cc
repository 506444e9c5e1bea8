#include "suites/plan/suite_file.h"
#include "suites/plan/sweep.h"

namespace opcert {

void ReadSweep(const toml::table& table, const std::string& name, const SuiteOptions& options,
               Suite& suite) {
  CheckKeys(table, {"ops", "cases", "mode", "special_percent", "view_percent", "where"});
  SweepPlan plan{.name = name, .seed = options.seed};
  ForEachText(table, "ops", [&](const std::string& op) {
    for (const std::string& member : OpsNamed({op})) plan.kinds.push_back(&FindCaseKind(member));
  });
  if (!table.contains("ops")) {
    for (const CaseKind& kind : AllCaseKinds()) plan.kinds.push_back(&kind);
  }
  plan.mode = ParseSweepMode(TextIn(table, "mode", "plain"));
  plan.cases = options.cases.value_or(CountIn(table, "cases", 2000));
  plan.special_percent = CountIn(table, "special_percent", 0);
  if (plan.special_percent > 100) throw InputError("special_percent may be at most 100");
  plan.view_percent = CountIn(table, "view_percent", 0);
  if (plan.view_percent > 100) throw InputError("view_percent may be at most 100");
  const size_t first_source = suite.sources.size();
  AddSweeps(plan, suite);
  ReadWhere(table, first_source, suite);
}

}  // namespace opcert
