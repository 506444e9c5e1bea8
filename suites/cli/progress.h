// Progress on stderr: one line that is redrawn on a terminal, and plain lines elsewhere.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "suites/report/report.h"
#include "suites/runner/process.h"

namespace opcert {

class Progress {
 public:
  void Show(double share_done, const Counts& counts) {
    if (SecondsSince(shown_) < (terminal_ ? 0.1 : 10)) return;
    shown_ = Clock::now();
    fmt::print(stderr, "{}{:3.0f}%  {} checks, {} failed{}", terminal_ ? "\r" : "",
               100 * share_done, counts.checks, counts.failed, terminal_ ? "\x1b[K" : "\n");
  }

  void Clear() const {
    if (terminal_) fmt::print(stderr, "\r\x1b[K");
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO);
  Clock::time_point shown_ = Clock::now();
};

}  // namespace opcert
