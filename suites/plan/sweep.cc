#include "suites/plan/sweep.h"

#include <utility>

#include "generators/draw/schedule.h"
#include "generators/solve/solver.h"
#include "suites/plan/view_sweeps.h"

namespace opcert {
namespace {

// Each is judged by one declaration, and would prove little without it.
constexpr std::pair<SweepMode, bool Declarations::*> kSpecialSweeps[] = {
    {SweepMode::kNonfinite, &Declarations::propagates_nonfinite},
    {SweepMode::kSubnormal, &Declarations::keeps_subnormals},
};

int64_t PercentOf(int64_t count, int64_t percent) {
  return count / 100 * percent + count % 100 * percent / 100;
}

Source::Cases CasesOf(const Sweep& sweep) {
  return [sweep](int64_t first, int64_t size) {
    return ScheduleBlock(sweep, first / kScheduleBlock, size);
  };
}

Source SourceOf(const Sweep& sweep, int64_t count) {
  return {.count = count,
          .block = kScheduleBlock,
          .generated = true,
          .kind = sweep.kind,
          .cases = CasesOf(sweep),
          .draw_within = [sweep](const Constraints& where) {
            Sweep within = sweep;
            within.solver = Solver::For(sweep, where);
            return within.solver ? CasesOf(within) : nullptr;
          }};
}

}  // namespace

void AddSweeps(const SweepPlan& plan, Suite& suite) {
  for (const CaseKind* kind : plan.kinds) {
    suite.sources.push_back(SourceOf({kind, plan.mode, plan.seed, plan.name}, plan.cases));
  }
  const int64_t specials = PercentOf(plan.cases, plan.special_percent);
  for (const auto& [mode, requirement] : kSpecialSweeps) {
    for (const CaseKind* kind : plan.kinds) {
      if (specials == 0 || !TakesSpecials(*kind)) continue;
      suite.sources.push_back(SourceOf({kind, mode, plan.seed, plan.name}, specials));
      suite.sources.back().requirement = requirement;
    }
  }
  for (const ViewSweep& sweep : ViewSweeps()) {
    const int64_t count = PercentOf(PercentOf(plan.cases, plan.view_percent), sweep.percent);
    for (const CaseKind* kind : plan.kinds) {
      if (count == 0 || !TakesViews(*kind, sweep.views)) continue;
      suite.sources.push_back(SourceOf({.kind = kind,
                                        .mode = plan.mode,
                                        .seed = plan.seed,
                                        .suite = plan.name,
                                        .views = sweep.views},
                                       count));
      suite.sources.back().features = sweep.features;
    }
  }
}

}  // namespace opcert
