// What changed between two reports.
#pragma once

#include <string>
#include <vector>

#include "suites/report/report.h"

namespace opcert {

struct ReportDiff {
  std::vector<FailureGroup> new_failures;
  // One line each.
  std::vector<std::string> spread;  // Known failures that reach more variants or checks.
  std::vector<std::string> lost_support;
  std::vector<std::string> fixes;
  std::vector<std::string> gained_support;
  std::vector<std::string> notes;

  bool Regressed() const {
    return !new_failures.empty() || !spread.empty() || !lost_support.empty();
  }
};

ReportDiff DiffReports(const Report& before, const Report& after);
std::string DiffText(const ReportDiff& diff, bool color);

}  // namespace opcert
