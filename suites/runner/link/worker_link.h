// The harness's end of one variant's worker, which is started on first use and after each death.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/worker/wire.h"
#include "suites/report/report.h"
#include "suites/runner/link/batch.h"
#include "suites/runner/link/process.h"
#include "suites/runner/variant.h"

namespace opcert {

namespace worker {
class Session;
}
class TrialStream;

// A reply, or how the worker ended in place of one.
struct Answer {
  worker::Reply reply;
  std::optional<FailureKind> death;
  std::string cause_of_death;
  std::string log;
};

struct OutOfTime : std::exception {};

class WorkerLink {
 public:
  // A `patient` link waits the full time even for a variant that has hung before.
  explicit WorkerLink(const Variant& variant, bool patient = false,
                      Clock::time_point deadline = Clock::time_point::max());
  WorkerLink(WorkerLink&&) noexcept;
  ~WorkerLink();

  const Variant& Target() const { return variant_; }
  // All throw BackendUnavailable and Interrupted, and OutOfTime after the deadline.
  worker::Welcome Start();
  std::vector<Answer> Run(const Batch& batch);
  // Adds answers as they come, so that they outlast a throw, until there are `end` of them.
  void Run(const Batch& batch, size_t end, std::vector<Answer>& answers);
  Answer Run(const Trial& trial);
  // Ends the worker. There is an answer only if the backend died in `close`.
  std::optional<Answer> Close();

 private:
  struct Frame {
    worker::Tag tag;
    std::string payload;
  };

  // Empty when the time is up or the stream has ended; `ended` says which.
  std::optional<Frame> NextFrame(std::string_view& input, double seconds, bool& ended);
  // The same, past any frames that say that the backend is busy. `start` is when the last came.
  std::optional<Frame> NextMessage(std::string_view& input, double seconds, bool& ended,
                                   Clock::time_point& start);
  // As Run, for requests that are not refused.
  void Send(const Batch& batch, size_t end, std::vector<Answer>& answers);
  // For a streamed request, or one that this worker is too old for.
  Answer SendAlone(const Batch::Entry& entry, std::string_view frame);
  Answer Ask(std::string_view frame, double weight, TrialStream* stream);
  Answer Await(std::string_view& input, double weight, TrialStream* stream = nullptr);
  Answer Bury(FailureKind kind, std::string cause);
  [[noreturn]] void GiveUp(const std::string& reason);
  [[noreturn]] void RefuseTerminal();

  const Variant& variant_;
  bool patient_;
  Clock::time_point deadline_;
  std::unique_ptr<Process> process_;
  uint32_t revision_ = 0;  // Of the worker's protocol.
  size_t consumed_ = 0;    // Of the process's output.
  std::unique_ptr<worker::Session> in_process_;
};

}  // namespace opcert
