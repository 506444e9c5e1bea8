#include <fmt/core.h>

#include "suites/cli/command.h"
#include "suites/report/diff.h"
#include "suites/report/formats/json_report.h"
#include "suites/report/wording/terminal_report.h"

namespace opcert {
namespace {

class DiffReportsCommand : public Command {
 public:
  DiffReportsCommand() {
    name = "diff";
    summary = "Show the new failures, fixes and lost support between two reports";
    examples = "  opcert diff main.json branch.json";
    options = {{"old", "OLD.json", "The earlier report", &old_, true},
               {"new", "NEW.json", "The later report", &new_, true}};
  }

  Exit Run() override {
    const Report before = ReadReport(old_);
    const Report after = ReadReport(new_);
    const ReportDiff diff = DiffReports(before, after);
    fmt::print("{}", DiffText(diff, UseColor()));
    if (!after.complete) fmt::print("INCOMPLETE: the new run was cut short\n");
    return diff.Regressed() || !after.complete ? Exit::kDoesNotConform : Exit::kConforms;
  }

 private:
  std::string old_;
  std::string new_;
};

}  // namespace

std::unique_ptr<Command> DiffCommand() { return std::make_unique<DiffReportsCommand>(); }

}  // namespace opcert
