#include <fmt/format.h>
#include <fmt/ranges.h>
#include <opcert/kernel.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "generators/case/case_line.h"
#include "suites/plan/sweep.h"
#include "suites/report/text.h"
#include "suites/report/wording/terminal_report.h"
#include "suites/run/run.h"
#include "suites/user_ops/kernel_worker.h"

namespace opcert {
namespace {

// Case lines joined by semicolons, to be run in place of the sweep of their op.
constexpr const char* kCaseVariable = "OPCERT_CASE";
// With it, those cases run in this process, for a debugger.
constexpr const char* kInProcessVariable = "OPCERT_IN_PROCESS";
// As in the suite `quick`.
constexpr int64_t kSpecialPercent = 5;
constexpr int64_t kViewPercent = 30;

std::vector<Case> CasesToReplay(const CaseKind& kind) {
  const char* text = std::getenv(kCaseVariable);
  std::istringstream lines(text ? text : "");
  std::vector<Case> cases;
  for (std::string line; std::getline(lines, line, ';');) {
    if (Case test = ParseCase(line); test.kind == &kind) cases.push_back(std::move(test));
  }
  return cases;
}

std::string ReplayCommand(const FailureGroup& failure, const CallSite& site) {
  std::vector<std::string> lines = failure.preceded_by;
  lines.push_back(failure.shrunk);
  std::string command =
      fmt::format("{}={}", kCaseVariable, ShellWord(fmt::to_string(fmt::join(lines, ";"))));
  for (const std::string& word : TestCommand(site)) command += " " + ShellWord(word);
  return command;
}

void CheckOptions(const CaseKind& kind, const KernelOptions& options) {
  if (options.cases < 1 || options.jobs < 1 || !(options.timeout_seconds > 0)) {
    throw InputError("cases, jobs and timeout_seconds must be positive");
  }
  const Key* key = Params(kind.keys).FindKey(Key::Role::kType);
  for (const std::string& type : options.types) {
    if (std::ranges::count(key->words, type) > 0) continue;
    throw InputError(UnknownName("type", type, key->words));
  }
}

Variant OpenKernel(const KernelOptions& options, const CallSite& site, bool in_process) {
  Variant variant{.backend = "kernel",
                  .name = "default",
                  .command = in_process ? std::vector<std::string>() : WorkerCommand(site),
                  .load = ServedKernel::Load,
                  .hello = {.variant = "default"},
                  .timeout_seconds = options.timeout_seconds};
  variant.declarations = WorkerLink(variant).Start().declarations;
  variant.claims.Add(variant.declarations);
  return variant;
}

Report Check(const CaseKind& kind, const Kernel& kernel, const KernelOptions& options,
             const CallSite& site) {
  CheckOptions(kind, options);
  Suite suite{.name = "sweep"};
  RunOptions run = {.seed = options.seed, .full_sweeps = true};
  std::optional<ServedKernel> in_process;
  if (std::vector<Case> cases = CasesToReplay(kind); !cases.empty()) {
    suite = {.name = "replay", .sources = {ListedSource(std::move(cases))}};
    // One worker takes them in order.
    suite.sources[0].block = suite.sources[0].count;
    if (std::getenv(kInProcessVariable)) in_process.emplace(kernel, options);
    run.shrink = !in_process;
    run.strict = true;
  } else {
    AddSweeps({.name = suite.name,
               .seed = options.seed,
               .kinds = {&kind},
               .cases = options.cases,
               .special_percent = kSpecialPercent,
               .view_percent = kViewPercent},
              suite);
    run.types = options.types;
    run.jobs = options.jobs;
  }
  const Variant variant = OpenKernel(options, site, in_process.has_value());
  variant.claims.where.CheckBearOn({&kind});
  Report report = RunSuite(suite, {variant}, run).report;
  for (FailureGroup& failure : report.failures) failure.replay = ReplayCommand(failure, site);
  return report;
}

}  // namespace

std::string_view RegisterOp(OpSpec spec) { return Register(std::move(spec)).op->name; }

KernelVerdict CheckKernel(std::string_view op, const Kernel& kernel, const KernelOptions& options,
                          const CallSite& site) {
  if (const std::optional<bool> earlier = ServeIfWorker(kernel, options, site)) return {*earlier};
  try {
    const Report report = Check(FindCaseKind(op), kernel, options, site);
    return {report.Conforms(), ReportText(report, false)};
  } catch (const std::exception& error) {
    return {false, fmt::format("{} could not be checked: {}\n", op, ErrorText(error))};
  }
}

}  // namespace opcert
