#include "suites/cli/delivery.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstring>

#include "reference/input_error.h"
#include "suites/report/files.h"
#include "suites/report/text.h"

namespace opcert {

void Delivery::Check(const std::vector<std::string>& paths) {
  std::vector<std::string> errors;
  bool any_writable = false;
  for (const std::string& path : paths) {
    if (path.empty()) continue;
    try {
      CheckWritable(path);
      any_writable = true;
    } catch (const InputError& error) {
      errors.emplace_back(error.what());
    }
  }
  if (errors.empty()) return;
  const std::string text = fmt::to_string(fmt::join(errors, "; "));
  if (!any_writable) throw InputError(text);
  Complain(text + "; going on for the other reports");
}

void Delivery::Write(const std::string& path, const std::function<std::string()>& contents) {
  if (!path.empty()) Attempt([&] { WriteFile(path, contents()); });
}

void Delivery::Attempt(const std::function<void()>& write) {
  try {
    write();
  } catch (const std::exception& error) {
    all_written_ = false;
    Complain(ErrorText(error));
  }
}

void Delivery::Print(std::string_view text) {
  if (!stdout_works_) return;
  stdout_works_ =
      std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0;
  // A reader such as head has had all that it wants.
  if (stdout_works_ || errno == EPIPE) return;
  all_written_ = false;
  Complain(fmt::format("cannot write to stdout: {}", std::strerror(errno)));
}

void SurviveFailedWrites() {
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // The lowest free number is this one.
    if (fcntl(fd, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
  for (const int signal : {SIGPIPE, SIGXFSZ}) std::signal(signal, SIG_IGN);
}

}  // namespace opcert
