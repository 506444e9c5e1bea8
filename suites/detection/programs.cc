#include <fmt/core.h>

#include <mutex>

#include "reference/program/file.h"
#include "suites/detection/detection.h"
#include "suites/detection/sweep.h"
#include "suites/emulation/campaign.h"
#include "suites/runner/parallel.h"

namespace opcert::detection {

bool MeasurePrograms(const Plan& plan) {
  using namespace emulation;
  fmt::print("## Random programs\n\n");
  Findings all;
  std::mutex mutex;
  const int64_t programs = (plan.alarm_checks + kChecksPerProgram - 1) / kChecksPerProgram;
  ParallelFor(plan.jobs, programs, [&](int64_t index) {
    const Findings findings = CheckRandomProgram(plan.first_seed, index);
    const std::lock_guard lock(mutex);
    all += findings;
    for (const std::string& alarm : findings.alarms) fmt::print("- false alarm: {}\n", alarm);
    if (findings.alarms.empty() || !plan.verbose) return;
    fmt::print("```json\n{}```\n", ProgramText(RandomProgram(plan.first_seed, index).outputs));
  });
  std::map<std::string_view, Tally> by_type;
  std::map<std::string_view, Tally> by_data;
  for (const auto& [kind, tally] : all.right) {
    by_type[Name(kind.first)] += tally;
    by_data[kDataNames[static_cast<size_t>(kind.second)]] += tally;
  }
  fmt::print("| Type or data | Conclusive checks | Alarms |\n|---|---|---|\n");
  for (const auto& rows : {by_type, by_data, {{"all", all.Total()}}}) {
    for (const auto& [name, tally] : rows) {
      fmt::print("| {} | {} | {} |\n", name, Share(tally.conclusive, tally.checks), tally.failed);
    }
  }
  fmt::print("\n| Fault | Caught |\n|---|---|\n");
  for (const auto& [fault, tally] : all.faults) {
    fmt::print("| {} | {} |\n", fault, Share(tally.failed, tally.checks));
  }
  return all.alarms.empty();
}

}  // namespace opcert::detection
