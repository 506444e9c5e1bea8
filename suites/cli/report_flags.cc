#include "suites/cli/report_flags.h"

#include "suites/report/files.h"
#include "suites/report/json_report.h"
#include "suites/runner/interrupt.h"

namespace opcert {

Options ReportFlags::Declare() { return {{"--json", "FILE", "Write the report as JSON", &json_}}; }

void ReportFlags::Check() const {
  if (!json_.empty()) CheckWritable(json_);
}

void ReportFlags::Write(const Report& report) const {
  if (!json_.empty()) WriteFile(json_, ReportJson(report));
}

Exit ExitFor(const Report& report) {
  if (!report.complete && WasInterrupted()) return Exit::kInterrupted;
  return report.Conforms() ? Exit::kConforms : Exit::kDoesNotConform;
}

}  // namespace opcert
