#include "backends/worker/serve.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <thread>
#include <utility>

#include "backends/worker/guarded_heap.h"
#include "backends/worker/heap.h"
#include "backends/worker/session.h"
#include "backends/worker/wire.h"

namespace opcert::worker {
namespace {

// How long a backend has to close once the harness has hung up.
constexpr unsigned kGraceSeconds = 2;
constexpr uint64_t kSmallCaseBytes = 1 << 14;
constexpr uint64_t kLargeCaseBytes = 1 << 21;
constexpr int64_t kKeptPages = 768;

bool WriteAll(int fd, const void* data, size_t bytes) {
  for (const char* next = static_cast<const char*>(data); bytes > 0;) {
    const ssize_t written = write(fd, next, bytes);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return false;
    next += written;
    bytes -= written;
  }
  return true;
}

template <class Message>
bool Send(int fd, const Message& message) {
  const std::string frame = Frame(message);
  return WriteAll(fd, frame.data(), frame.size());
}

template <class Message>
bool Receive(std::FILE* in, Message& message) {
  FrameHeader header;
  if (std::fread(&header, sizeof header, 1, in) != 1) return false;
  if (header.magic != FrameHeader::kMagic || header.tag != Message::kTag) return false;
  std::string payload(header.length, '\0');
  if (std::fread(payload.data(), 1, payload.size(), in) != payload.size()) return false;
  message = Unframe<Message>(payload);
  return true;
}

struct HungUp {};

class PipeStream : public Stream {
 public:
  PipeStream(std::FILE* in, int out) : in_(in), out_(out) {}

  void Read(const Pull& pull, std::span<char> into) override {
    FrameHeader header;
    if (!Send(out_, pull) || std::fread(&header, sizeof header, 1, in_) != 1 ||
        header.tag != Tag::kInputPart || header.length != into.size() ||
        std::fread(into.data(), 1, into.size(), in_) != into.size()) {
      throw HungUp();
    }
  }

  void Write(const OutputPart& part) override {
    if (!Send(out_, part)) throw HungUp();
  }

 private:
  std::FILE* in_;
  int out_;
};

// A signal handler takes no argument of ours, so this one piece of state is global.
struct {
  const GuardedMemory* memory = nullptr;
  int out = -1;
  struct sigaction previous = {};
} fault_watch;

// The faulting instruction runs again on return, and meets the previous handler or the default.
void OnFault(int /*signal*/, siginfo_t* info, void* /*context*/) {
  FixedFrame<Fault> frame;
  if (info->si_code > 0 && (fault_watch.memory->Locate(info->si_addr, frame.message) ||
                            GuardedHeap::Locate(info->si_addr, frame.message))) {
    WriteAll(fault_watch.out, &frame, sizeof frame);
    std::signal(SIGSEGV, SIG_DFL);
    return;
  }
  sigaction(SIGSEGV, &fault_watch.previous, nullptr);
  if (info->si_code <= 0) std::raise(SIGSEGV);
}

void WatchGuards(const GuardedMemory& memory, int out) {
  fault_watch.memory = &memory;
  fault_watch.out = out;
  struct sigaction action = {};
  action.sa_sigaction = OnFault;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, &fault_watch.previous);
}

void ServeRequests(std::FILE* requests, int out, Loader load) {
  std::setvbuf(requests, nullptr, _IOFBF, size_t{1} << 16);
  Hello hello;
  if (!Receive(requests, hello)) return;
  Session session(hello, load);
  // After open, since drivers install handlers of their own.
  WatchGuards(session.Memory(), out);
  if (!Send(out, session.Greeting()) || session.Greeting().status != OPCERT_OK) return;
  int64_t pages_at_rest = PagesTouched();
  PipeStream stream(requests, out);
  for (Request request; Receive(requests, request);) {
    const uint64_t bytes = request.TensorBytes();
    Reply reply;
    try {
      // The inputs are freed before the reply is framed.
      reply = session.Execute(std::exchange(request, {}), &stream);
    } catch (const HungUp&) {
      return;
    }
    if (!Send(out, std::exchange(reply, {}))) return;
    // Most workers are idle at any time, so each keeps only a few megabytes for the next case.
    if (bytes < kSmallCaseBytes) continue;
    if (bytes < kLargeCaseBytes && PagesTouched() - pages_at_rest < kKeptPages) continue;
    session.Memory().DropLargeSpares();
    ReturnFreedMemory();
    pages_at_rest = PagesTouched();
  }
}

// Through ssh or adb, only a process on the far side can see how the backend ended, or end it.
int Supervise(pid_t child, int in, int out) {
  std::thread([child, in] {
    pollfd hangup = {in, POLLRDHUP, 0};
    while (poll(&hangup, 1, -1) < 0) {
    }
    sleep(kGraceSeconds);
    kill(child, SIGKILL);
  }).detach();
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  FixedFrame<Death> frame;
  frame.message = {WIFSIGNALED(status) ? WTERMSIG(status) : 0,
                   WIFEXITED(status) ? WEXITSTATUS(status) : 0};
  WriteAll(out, &frame, sizeof frame);
  return 0;
}

}  // namespace

Channel SplitOffBackend() {
  // The protocol moves aside: what a backend prints goes to stderr, and it reads nothing.
  const Channel channel = {.in = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 100),
                           .out = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 100)};
  dup2(open("/dev/null", O_RDONLY | O_CLOEXEC), STDIN_FILENO);
  dup2(STDERR_FILENO, STDOUT_FILENO);
  std::setvbuf(stdout, nullptr, _IONBF, 0);
  std::signal(SIGPIPE, SIG_IGN);
  // A crash is routine here, and must not fill the disk.
  const rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  const pid_t child = fork();
  if (child != 0) _exit(child < 0 ? 1 : Supervise(child, channel.in, channel.out));
  return channel;
}

void Serve(Channel channel, Loader load) {
  std::FILE* requests = fdopen(channel.in, "rb");
  ServeRequests(requests, channel.out, load);
  const FixedFrame<Closed> closed{};
  if (std::feof(requests)) WriteAll(channel.out, &closed, sizeof closed);
}

void ReportBusy(Channel channel) {
  const FixedFrame<Busy> busy{};
  WriteAll(channel.out, &busy, sizeof busy);
}

}  // namespace opcert::worker

int opcert_worker_serve(const opcert_backend* (*load)(const char* plugin)) {
  opcert::worker::Serve(opcert::worker::SplitOffBackend(), load);
  return 0;
}
