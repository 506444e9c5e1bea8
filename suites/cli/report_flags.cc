#include "suites/cli/report_flags.h"

#include "suites/report/files.h"
#include "suites/report/html_report.h"
#include "suites/report/json_report.h"
#include "suites/report/junit_report.h"
#include "suites/runner/interrupt.h"

namespace opcert {

Options ReportFlags::Declare() {
  return {{"--json", "FILE", "Write the report as JSON", &json_},
          {"--junit", "FILE", "Write it as JUnit XML", &junit_},
          {"--html", "FILE", "Write it as one self-contained page", &html_}};
}

void ReportFlags::Check() const {
  for (const std::string* path : {&json_, &junit_, &html_}) {
    if (!path->empty()) CheckWritable(*path);
  }
}

void ReportFlags::Write(const Report& report) const {
  if (!json_.empty()) WriteFile(json_, ReportJson(report));
  if (!junit_.empty()) WriteFile(junit_, ReportJunit(report));
  if (!html_.empty()) WriteFile(html_, ReportHtml(report));
}

Exit ExitFor(const Report& report) {
  if (!report.complete && WasInterrupted()) return Exit::kInterrupted;
  return report.Conforms() ? Exit::kConforms : Exit::kDoesNotConform;
}

}  // namespace opcert
