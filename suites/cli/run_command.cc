#include <fmt/format.h>
#include <fmt/ranges.h>

#include "generators/case/case_line.h"
#include "reference/input_error.h"
#include "suites/cli/backend_flags.h"
#include "suites/cli/progress.h"
#include "suites/cli/report_flags.h"
#include "suites/cli/schedule_flags.h"
#include "suites/plan/constrain.h"
#include "suites/plan/corpus.h"
#include "suites/report/digest.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/run/verdict_table.h"

namespace opcert {
namespace {

// The types that some op's cases can have.
std::vector<std::string> MainTypes() {
  std::vector<std::string> types;
  for (const CaseKind& kind : AllCaseKinds()) {
    const Key* key = Params(kind.keys).FindKey(Key::Role::kType);
    if (!key) continue;
    for (const std::string& type : key->words) {
      if (std::count(types.begin(), types.end(), type) == 0) types.push_back(type);
    }
  }
  return types;
}

// Tells apart the shards of suites that share a name, or whose generators differ.
std::string Fingerprint(const Suite& suite) {
  std::string text;
  for (const Source& source : suite.sources) {
    text += std::to_string(source.count);
    const int64_t count = std::min<int64_t>(source.count, source.generated ? 4 : 100'000);
    for (int64_t first = 0; first < count; first += source.block) {
      for (const Case& test : source.cases(first, std::min(source.block, count - first))) {
        text += CaseLine(test);
      }
    }
  }
  return Sha256(text).substr(0, 16);
}

class RunSuiteCommand : public Command {
 public:
  RunSuiteCommand() {
    name = "run";
    summary = "Run a suite, then shrink and explain what fails";
    examples =
        "  opcert run\n"
        "  opcert run --backend cpu:avx2 --op conv2d --type f16 --seed 7\n"
        "  opcert run --op attention --where 'head_size in [64, 128] and not empty_rows'\n"
        "  opcert run --backend ./my_port.so --suite standard --shard 2/4 --json shard2.json";
    options =
        backends_.Declare(false) +
        Options{
            {"--suite", "NAME|FILE", "A suite, or a file of case lines (quick)", &suite_},
            {"--op", "OP", "Only this op or family; may be repeated", &run_.ops},
            {"--type", "TYPE", "Only cases of this type; may be repeated", &run_.types},
            {"--where", "CONDITION", "Only cases that meet this; may be repeated", &where_},
            {"--seed", "N", "Chooses the generated cases (0)", &run_.seed},
            {"--cases", "N", "Generated cases per op, in place of the suite's", &cases_},
            {"--sample", "N", "Only about N cases of each list and grid", &run_.sample},
            {"--waivers", "FILE|NAME", "Known failures; may be repeated", &waivers_},
            {"--coverage", "", "Show each key's range, and what was missed", &run_.coverage_gaps},
            {"--corpus", "DIR", "Replay the failures kept here first, and add new ones", &corpus_},
            {"--time", "SECONDS", "Start no case after this long, and shrink for as long again",
             &run_.seconds},
            {"--shrink-time", "SECONDS", "Stop shrinking and explaining after this long (180)",
             &run_.shrink_seconds},
            {"--results", "FILE", "Write every case's verdicts, tab-separated", &results_},
            {"--strict", "", "Fail if a listed case is inconclusive", &run_.strict},
            {"--fail-fast", "", "Start no case after the first failure", &fail_fast_},
            {"--no-shrink", "", "Report failures as they were found", &no_shrink_}} +
        schedule_.Declare() + reports_.Declare();
  }

  Exit Run() override {
    run_.ops = OpsNamed(run_.ops);
    const std::vector<std::string> types = MainTypes();
    for (const std::string& type : run_.types) {
      if (std::count(types.begin(), types.end(), type) == 0) {
        throw InputError(UnknownName("type", type, types));
      }
    }
    schedule_.Apply(run_);
    run_.full_sweeps = cases_ > 0;
    run_.skip_lacked_ops = true;
    run_.shrink = !no_shrink_;
    if (fail_fast_)
      run_.reason_to_stop = [](const Outcome&) { return "at the first failure, as asked"; };
    run_.program = program;
    Suite suite = LoadSuite(suite_, {run_.seed, cases_ > 0 ? std::optional(cases_) : std::nullopt});
    run_.corpus_where = Constrain(where_, "--where", {.ops = run_.ops}, suite);
    Waivers waivers;
    for (const std::string& file : waivers_) waivers.Read(LocateWaivers(file), file);
    run_.waivers = &waivers;
    reports_.Check(results_);
    if (!corpus_.empty()) run_.corpus = OpenCorpus(corpus_);
    VerdictTable verdicts;
    if (!results_.empty()) run_.observe = std::bind_front(&VerdictTable::Add, &verdicts);
    const std::vector<Variant> variants = backends_.Open(suite.notes);

    Progress progress;
    run_.progress = [&](double share, const Counts& counts) { progress.Show(share, counts); };
    const std::map<std::string, std::string> selection = Selection(suite);
    run_.deliver = [&](Report& report) {
      progress.Clear();
      if (report.Whole() && report.Summary().checks == 0 && run_.seconds == 0) {
        std::string text = fmt::format("no case of {} matches --op and --type", suite_);
        for (const auto& [source, condition] : report.constraints) {
          text += fmt::format(", and meets \"{}\" of {}", condition, source);
        }
        throw InputError(text);
      }
      report.selection = selection;
      reports_.Write(report, outputs);
      outputs.Write(results_, [&] { return verdicts.Text(variants); });
      int64_t saved = 0;
      if (!corpus_.empty())
        outputs.Attempt([&] { saved = SaveToCorpus(corpus_, report.failures); });
      if (run_.coverage_gaps) outputs.Print(CoverageText(report.coverage));
      outputs.Print(ReportText(report, UseColor()));
      if (saved > 0) outputs.Print(fmt::format("added {} to the corpus\n", saved));
    };
    return ExitFor(RunSuite(suite, variants, run_).report);
  }

 private:
  std::map<std::string, std::string> Selection(const Suite& suite) const {
    std::map<std::string, std::string> selection;
    if (run_.shards > 1) selection[std::string(kFingerprint)] = Fingerprint(suite);
    if (!run_.ops.empty()) selection["op"] = fmt::to_string(fmt::join(run_.ops, ","));
    if (!run_.types.empty()) selection["type"] = fmt::to_string(fmt::join(run_.types, ","));
    if (cases_ > 0) selection["cases"] = std::to_string(cases_);
    if (run_.sample > 0) selection["sample"] = std::to_string(run_.sample);
    if (run_.seconds > 0) selection["time"] = fmt::to_string(run_.seconds);
    if (fail_fast_) selection["fail-fast"] = "yes";
    return selection;
  }

  BackendFlags backends_;
  ScheduleFlags schedule_;
  ReportFlags reports_;
  RunOptions run_;
  std::string suite_ = "quick";
  std::vector<std::string> where_;
  std::vector<std::string> waivers_;
  std::string corpus_;
  std::string results_;
  int64_t cases_ = 0;
  bool no_shrink_ = false;
  bool fail_fast_ = false;
};

}  // namespace

std::unique_ptr<Command> RunCommand() { return std::make_unique<RunSuiteCommand>(); }

}  // namespace opcert
