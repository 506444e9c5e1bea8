// The flags that ask for report files, and the end of every command that makes a report.
#pragma once

#include "suites/cli/command.h"
#include "suites/report/report.h"

namespace opcert {

class ReportFlags {
 public:
  Options Declare();
  bool Any() const { return !(json_.empty() && junit_.empty() && html_.empty()); }
  // Call before the work, so that a bad path costs none.
  void Check() const;
  void Write(const Report& report) const;

 private:
  std::string json_;
  std::string junit_;
  std::string html_;
};

Exit ExitFor(const Report& report);

}  // namespace opcert
