#include <fmt/core.h>

#include "suites/cli/report_flags.h"
#include "suites/report/json_report.h"
#include "suites/report/merge.h"
#include "suites/report/terminal_report.h"

namespace opcert {
namespace {

class MergeShardsCommand : public Command {
 public:
  MergeShardsCommand() {
    name = "merge";
    summary = "Join the shards of a run";
    examples = "  opcert merge shard*.json --json report.json --html report.html";
    options = Options{{"shards", "REPORT", "Every shard's JSON report", &shards_, true}} +
              reports_.Declare();
  }

  Exit Run() override {
    reports_.Check();
    std::vector<std::pair<std::string, Report>> parts;
    for (const std::string& path : shards_) parts.emplace_back(path, ReadReport(path));
    const Report report = MergeReports(std::move(parts));
    fmt::print("{}", ReportText(report, UseColor()));
    reports_.Write(report);
    return ExitFor(report);
  }

 private:
  std::vector<std::string> shards_;
  ReportFlags reports_;
};

}  // namespace

std::unique_ptr<Command> MergeCommand() { return std::make_unique<MergeShardsCommand>(); }

}  // namespace opcert
