// A child process, in a process group of its own, with a pipe on each of its three streams.
#pragma once

#include <sys/types.h>

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

using Clock = std::chrono::steady_clock;

inline double SecondsSince(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Process {
 public:
  // Throws std::system_error.
  explicit Process(const std::vector<std::string>& command);
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills the whole group.
  ~Process();

  // Waits a moment at most, writes what it can of `input` and removes that from it, and reads what
  // is there. Returns false once stdout has ended. What was written must not change until the
  // process has read it, or is destroyed.
  bool Pump(std::string_view& input);
  // Closes stdin, and gives the process a few seconds to end by itself.
  void Finish();

  // Whether the kernel has stopped it for using the terminal, which its group does not own.
  bool StoppedForTerminal() const;
  // Whether it has taken the terminal, as a debugger's prompt does.
  bool HoldsTerminal() const;

  std::string output;
  std::string log;  // The end of stderr.

 private:
  bool ReadLog();

  pid_t pid_ = -1;
  int in_ = -1;
  int out_ = -1;
  int err_ = -1;
};

}  // namespace opcert
