// replay and shrink: one case, on each variant.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <mutex>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/cli/backend_flags.h"
#include "suites/cli/report_flags.h"
#include "suites/diagnose/explain.h"
#include "suites/diagnose/precision.h"
#include "suites/exchange/case_folder.h"
#include "suites/plan/constrain.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/run/memory_budget.h"
#include "suites/run/run.h"

namespace opcert {
namespace {

std::string TensorsText(const FailureGroup& group) {
  std::string text;
  for (const TensorValues& tensor : group.tensors) {
    std::vector<std::string> values;
    values.reserve(tensor.values.size());
    for (const double value : tensor.values) values.push_back(ElementText(value));
    text += fmt::format("  {:<9} [{}] {}\n", tensor.name, ShapeText(tensor.shape),
                        fmt::join(values, " "));
  }
  return text;
}

std::string VerdictText(const Variant& variant, const Outcome& outcome, const Evidence& evidence) {
  std::string detail = VerdictDetail(outcome, evidence);
  if (!outcome.implementation.empty()) detail += ", by " + outcome.implementation;
  FailureGroup shown;
  AddEvidence(evidence, shown);
  return fmt::format("{} {}: {}\n", Name(outcome.verdict), Printable(variant.Label()),
                     Printable(detail)) +
         TensorsText(shown);
}

class ReplayCaseCommand : public Command {
 public:
  ReplayCaseCommand() {
    name = "replay";
    summary = "Run one case and explain the result";
    examples =
        "  opcert replay 'maxpool2d x=1x5x6x7 k=3 stride=2 pad=same' --backend cpu\n"
        "  gdb --args opcert replay case_folder --backend ./my_port.so --in-process";
    options = Options{{"case", "CASE|DIR", "A case line, or an exported folder", &case_, true}} +
              backends_.Declare(true) +
              Options{{"--in-process", "", "Load the backend into this process, for a debugger",
                       &backends_.launch.in_process},
                      {"--after", "CASE", "Run this first, in the same worker; may be repeated",
                       &after_}} +
              reports_.Declare();
  }

  Exit Run() override {
    const Clock::time_point start = Clock::now();
    const Case test = LoadCase(case_);
    std::vector<Case> earlier;
    earlier.reserve(after_.size());
    for (const std::string& line : after_) earlier.push_back(ParseCase(line));
    reports_.Check();
    Report report{
        .suite = "replay", .seed = static_cast<uint64_t>(test.params.Int("seed")), .strict = true};
    std::vector<Variant> variants = backends_.Open(report.notes);
    for (const std::string& note : report.notes) outputs.Print("note: " + Printable(note) + "\n");
    if (backends_.launch.in_process && variants.size() > 1) {
      variants.resize(1);
      outputs.Print(fmt::format("note: a process holds one variant; taking {}\n",
                                Printable(variants[0].Label())));
    }
    MemoryBudget budget(0, UsableCores(), variants);
    std::optional<MemoryBudget::Grant> grant;
    if (!IsSmall(test.Describe())) grant.emplace(budget, test);
    Trial trial(test, grant ? grant->means : Means());
    report.variants = VariantReports(variants);
    if (trial.test.values.empty()) outputs.Print(CaseLine(trial.test) + "\n");
    outcomes_.resize(variants.size());
    WorkThenDeliver(
        [&] {
          for (size_t v = 0; v < variants.size(); ++v)
            Replay(trial, earlier, variants[v], v, report);
        },
        [&](const std::string& stop) {
          const std::lock_guard lock(mutex_);
          report.complete = stop.empty();
          if (!report.complete) report.notes.push_back(stop);
          NameIfInconclusive(0, trial.test, variants, outcomes_, report.inconclusive);
          report.seconds = SecondsSince(start);
          reports_.Write(report, outputs);
        });
    return ExitFor(report);
  }

 private:
  void Replay(Trial& trial, const std::vector<Case>& earlier, const Variant& variant, size_t column,
              Report& report) {
    WorkerLink link(variant, true);
    for (const Case& before : earlier) link.Run(Trial(before));
    Evidence evidence;
    const Answer answer = link.Run(trial);
    Outcome outcome = Judge(trial, variant.claims, answer, &evidence);
    ConfirmStatistic(trial, link, outcome);
    if (!outcome.Failed()) outcome = CheckClosing(link).value_or(outcome);
    std::unique_lock lock(mutex_);
    outcomes_[column] = outcome;
    Count(trial.test, outcome, report.variants[column]);
    if (!outcome.Failed()) return outputs.Print(VerdictText(variant, outcome, evidence));
    FailureGroup& group =
        report.failures.emplace_back(Explain(trial, variant, outcome, evidence, program));
    group.preceded_by = after_;
    for (const std::string& line : after_) group.replay += " --after " + ShellWord(line);
    if (outcome.kind == FailureKind::kMismatch) {
      // The failure is in the report by now, should this be interrupted.
      lock.unlock();
      Precision precision = PrecisionOfAnswer(trial, variant.claims, answer);
      lock.lock();
      group.precision = std::move(precision);
    }
    outputs.Print(FailureText(group, UseColor()) + TensorsText(group));
  }

  std::mutex mutex_;  // For the report and the outcomes.
  Outcomes outcomes_;
  std::string case_;
  std::vector<std::string> after_;
  BackendFlags backends_;
  ReportFlags reports_;
};

class ShrinkCaseCommand : public Command {
 public:
  ShrinkCaseCommand() {
    name = "shrink";
    summary = "Find the smallest case that fails as this one does";
    examples = "  opcert shrink 'conv2d x=2x16x14x14 oc=24 k=3 stride=2' --backend ./my_port.so";
    options = Options{{"case", "CASE|DIR", "A case line, or an exported folder", &case_, true}} +
              backends_.Declare(true) +
              Options{{"--time", "SECONDS", "Stop shrinking after this long (180)", &seconds_},
                      {"--where", "CONDITION", "Only try cases that meet this; may be repeated",
                       &where_}} +
              reports_.Declare();
  }

  Exit Run() override {
    const Case test = LoadCase(case_);
    reports_.Check();
    Suite suite{.name = "shrink", .sources = {ListedSource({test})}};
    suite.sources[0].kind = test.kind;
    Constrain(where_, "--where", {}, suite);
    if (const std::string_view broken = suite.sources[0].where.Broken(test); !broken.empty()) {
      throw InputError(fmt::format("the case itself does not meet \"{}\"", broken));
    }
    const RunOptions run = {.seed = static_cast<uint64_t>(test.params.Int("seed")),
                            .seconds = seconds_,
                            .program = program,
                            .deliver = [&](const Report& report) { Deliver(report); }};
    return ExitFor(RunSuite(suite, backends_.Open(suite.notes), run).report);
  }

 private:
  void Deliver(const Report& report) {
    reports_.Write(report, outputs);
    if (report.failures.empty()) {
      outputs.Print(ReportText(report, UseColor()));
      if (report.complete)
        outputs.Print("The case does not fail, so there is nothing to shrink.\n");
      return;
    }
    for (const FailureGroup& group : report.failures) {
      outputs.Print(FailureText(group, UseColor()) + TensorsText(group));
    }
    for (const std::string& note : report.notes) outputs.Print("note: " + Printable(note) + "\n");
  }

  double seconds_ = 0;
  std::vector<std::string> where_;
  std::string case_;
  BackendFlags backends_;
  ReportFlags reports_;
};

}  // namespace

std::unique_ptr<Command> ReplayCommand() { return std::make_unique<ReplayCaseCommand>(); }
std::unique_ptr<Command> ShrinkCommand() { return std::make_unique<ShrinkCaseCommand>(); }

}  // namespace opcert
