#include "suites/runner/link/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>

#include "suites/report/sanitizer_log.h"
#include "suites/runner/interrupt.h"

namespace opcert {
namespace {

constexpr size_t kLogBytes = 8192;
constexpr int kPipeBytes = 1 << 20;
constexpr int kPollMilliseconds = 50;
constexpr double kFinishSeconds = 3;

// Returns false at the end of the stream.
bool Append(int fd, std::string& to) {
  std::array<char, 1 << 16> chunk;
  const ssize_t count = read(fd, chunk.data(), chunk.size());
  if (count > 0) to.append(chunk.data(), count);
  return count > 0 || (count < 0 && (errno == EINTR || errno == EAGAIN));
}

// A long input is lent to the pipe page by page, which saves a copy. Some sandboxes forbid that.
ssize_t WriteSome(int pipe, std::string_view input) {
  if (input.size() >= kPipeBytes) {
    const iovec pages = {const_cast<char*>(input.data()), input.size()};
    const ssize_t lent = vmsplice(pipe, &pages, 1, SPLICE_F_NONBLOCK);
    if (lent > 0) return lent;
  }
  return write(pipe, input.data(), input.size());
}

void Close(int& fd) {
  if (fd >= 0) close(fd);
  fd = -1;
}

}  // namespace

Process::Process(const std::vector<std::string>& command) {
  // A worker that dies while it is being written to must not take the harness along.
  std::signal(SIGPIPE, SIG_IGN);
  std::array<int, 2> in{}, out{}, err{};
  for (std::array<int, 2>* ends : {&in, &out, &err}) {
    if (pipe2(ends->data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::system_category());
  }
  in_ = in[1];
  out_ = out[0];
  err_ = err[0];
  fcntl(in_, F_SETFL, O_NONBLOCK);
  for (const int fd : {in_, out_}) fcntl(fd, F_SETPIPE_SZ, kPipeBytes);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, in[0], STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, out[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, err[1], STDERR_FILENO);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
  std::vector<char*> arguments(command.size() + 1);
  for (size_t i = 0; i < command.size(); ++i) arguments[i] = const_cast<char*>(command[i].c_str());
  const int error =
      posix_spawnp(&pid_, arguments[0], &actions, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  for (int fd : {in[0], out[1], err[1]}) Close(fd);
  if (error == 0) return;
  for (int fd : {in_, out_, err_}) Close(fd);
  throw std::system_error(error, std::system_category(), command[0]);
}

Process::~Process() {
  kill(-pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
  for (int fd : {in_, out_, err_}) Close(fd);
}

bool Process::ReadLog() {
  const bool open = Append(err_, log);
  TrimLog(kLogBytes, log);
  if (!open) Close(err_);
  return open;
}

bool Process::Pump(std::string_view& input) {
  std::array<pollfd, 3> fds = {
      {{input.empty() ? -1 : in_, POLLOUT, 0}, {out_, POLLIN, 0}, {err_, POLLIN, 0}}};
  if (poll(fds.data(), fds.size(), kPollMilliseconds) <= 0) return true;
  if (fds[0].revents) {
    const ssize_t written = WriteSome(in_, input);
    if (written >= 0) input.remove_prefix(written);
    if (written < 0 && errno == EPIPE) input = {};
  }
  if (fds[2].revents) ReadLog();
  return !fds[1].revents || Append(out_, output);
}

void Process::Finish() {
  Close(in_);
  std::string_view nothing;
  const Clock::time_point start = Clock::now();
  while (SecondsSince(start) < kFinishSeconds && !WasInterrupted() && Pump(nothing)) {
  }
  pollfd log_fd = {err_, POLLIN, 0};
  while (err_ >= 0 && SecondsSince(start) < kFinishSeconds && poll(&log_fd, 1, 0) > 0 &&
         ReadLog()) {
  }
}

bool Process::StoppedForTerminal() const {
  siginfo_t child = {};
  return waitid(P_PID, pid_, &child, WSTOPPED | WNOHANG | WNOWAIT) == 0 && child.si_pid == pid_ &&
         (child.si_status == SIGTTIN || child.si_status == SIGTTOU);
}

bool Process::HoldsTerminal() const {
  int terminal = open("/dev/tty", O_RDONLY | O_CLOEXEC);
  const bool holds = tcgetpgrp(terminal) == pid_;
  Close(terminal);
  return holds;
}

}  // namespace opcert
