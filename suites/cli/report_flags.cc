#include "suites/cli/report_flags.h"

#include "suites/report/formats/json_report.h"
#include "suites/report/formats/junit_report.h"
#include "suites/report/html/report_page.h"

namespace opcert {

Options ReportFlags::Declare() {
  return {{"--json", "FILE", "Write the report as JSON", &json_},
          {"--junit", "FILE", "Write it as JUnit XML", &junit_},
          {"--html", "FILE", "Write it as one self-contained page", &html_}};
}

void ReportFlags::Write(const Report& report, Delivery& outputs) const {
  outputs.Write(json_, [&] { return ReportJson(report); });
  outputs.Write(junit_, [&] { return ReportJunit(report); });
  outputs.Write(html_, [&] { return ReportHtml(report); });
}

Exit ExitFor(const Report& report) {
  return report.Conforms() ? Exit::kConforms : Exit::kDoesNotConform;
}

}  // namespace opcert
