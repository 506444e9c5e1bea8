// The flags that ask for report files, and the end of every command that makes a report.
#pragma once

#include "suites/cli/command.h"
#include "suites/report/report.h"

namespace opcert {

class ReportFlags {
 public:
  Options Declare();
  bool Any() const { return !(json_.empty() && junit_.empty() && html_.empty()); }
  // Delivery::Check, with any other file that the command will write.
  void Check(const std::string& other = "") const {
    Delivery::Check({json_, junit_, html_, other});
  }
  void Write(const Report& report, Delivery& outputs) const;

 private:
  std::string json_;
  std::string junit_;
  std::string html_;
};

Exit ExitFor(const Report& report);

}  // namespace opcert
