#include "suites/certify/witness.h"

#include "generators/case/case_line.h"
#include "suites/certify/assess.h"
#include "suites/run/run.h"

namespace opcert {
namespace {

template <class Predicate>
bool AnyStageByDefault(Trial& trial, Predicate holds) {
  return std::any_of(trial.stages.begin(), trial.stages.end(),
                     [&](Stage& stage) { return holds(DiscernmentOf(stage, {})); });
}

bool Acceptable(const Profile& profile, const Case& test, const Variant& variant,
                const Outcome& outcome) {
  const VariantFacts facts = {.declarations = VariantReports({variant})[0].declarations};
  return Unacceptable(profile, CaseFields(test.Definition(), test.params), facts, RecordOf(outcome))
      .empty();
}

}  // namespace

void SeekWitness(const Profile& profile, Trial& trial, WorkerLink& link, Outcome& outcome) {
  if (outcome.verdict != Verdict::kInconclusive ||
      !Acceptable(profile, trial.test, link.Target(), outcome) ||
      AnyStageByDefault(trial, [](const Discernment& d) { return !d.doubt.empty(); })) {
    return;
  }
  const auto is_trivial = [](const Discernment& d) { return d.trivial; };
  // A witness need prove no more than the case itself would have.
  const bool trivial = AnyStageByDefault(trial, is_trivial);
  for (const std::string& pattern : trial.test.params.FindKey("data")->words) {
    Case other = trial.test;
    other.params.SetWord("data", pattern);
    if (other == trial.test || !Runnable(other) || !profile.InScope(other)) continue;
    Trial witness(std::move(other), trial.means);
    if (!trivial && AnyStageByDefault(witness, is_trivial)) continue;
    const Answer answer = link.Run(witness);
    Outcome again = Judge(witness, link.Target().claims, answer);
    ConfirmStatistic(witness, link, again);
    if (again.verdict != Verdict::kPass && !again.Failed()) continue;
    again.witness = CaseLine(witness.test);
    again.declarations = std::move(outcome.declarations);
    for (const worker::StepResult& step : answer.reply.steps) {
      again.declarations.push_back(step.declarations);
    }
    outcome = std::move(again);
    return;
  }
  outcome.blind = true;
}

}  // namespace opcert
