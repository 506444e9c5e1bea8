// Progress on stderr: one line that is redrawn on a terminal, and plain lines elsewhere.
#pragma once

#include <fmt/core.h>
#include <unistd.h>

#include "suites/report/report.h"
#include "suites/runner/link/process.h"

namespace opcert {

class Progress {
 public:
  void Show(double share_done, const Counts& counts) {
    if (SecondsSince(shown_) < (terminal_ ? 0.1 : 10)) return;
    shown_ = Clock::now();
    // Not fmt::print, which would end the run if stderr were full or gone.
    std::fputs(
        fmt::format("{}{:3.0f}%  {} checks, {} failed{}", terminal_ ? "\r" : "", 100 * share_done,
                    counts.checks, counts.failed, terminal_ ? "\x1b[K" : "\n")
            .c_str(),
        stderr);
  }

  void Clear() const {
    if (terminal_) std::fputs("\r\x1b[K", stderr);
  }

 private:
  bool terminal_ = isatty(STDERR_FILENO);
  Clock::time_point shown_ = Clock::now();
};

}  // namespace opcert
