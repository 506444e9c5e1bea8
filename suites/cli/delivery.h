// Where a command's results go. One that cannot be written costs no other: it is reported on
// stderr at once, the command carries on, and its exit code says so.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace opcert {

class Delivery {
 public:
  // Call before the work. Throws InputError if no file could be written, so that a bad path costs
  // no work, and warns if only some could not. Here and below, an empty path is not asked for.
  static void Check(const std::vector<std::string>& paths);

  void Write(const std::string& path, const std::function<std::string()>& contents);
  void Attempt(const std::function<void()>& write);
  // To stdout, which is flushed.
  void Print(std::string_view text);

  bool AllWritten() const { return all_written_; }

 private:
  bool all_written_ = true;
  bool stdout_works_ = true;
};

// Makes a closed stream, a broken pipe and a limit on file size into errors of the write that meets
// them. Otherwise the first would lend its number to a file, and the others would kill the program.
void SurviveFailedWrites();

}  // namespace opcert
