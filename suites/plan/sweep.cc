#include "suites/plan/sweep.h"

#include <utility>

#include "generators/draw/schedule.h"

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

void AddSweeps(const SweepPlan& plan, Suite& suite) {
  for (const CaseKind* kind : plan.kinds) {
    suite.sources.push_back(SourceOf({kind, plan.mode, plan.seed, plan.name}, plan.cases));
  }
  const int64_t specials =
      plan.cases / 100 * plan.special_percent + plan.cases % 100 * plan.special_percent / 100;
  for (const auto& [mode, requirement] : kSpecialSweeps) {
    for (const CaseKind* kind : plan.kinds) {
      if (specials == 0 || !TakesSpecials(*kind)) continue;
      suite.sources.push_back(SourceOf({kind, mode, plan.seed, plan.name}, specials));
      suite.sources.back().requirement = requirement;
    }
  }
}

}  // namespace opcert
