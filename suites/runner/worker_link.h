// The harness's end of one variant's worker, which is started on first use and after each death.
#pragma once

#include <memory>
#include <optional>
#include <span>

#include "backends/worker/wire.h"
#include "suites/report/report.h"
#include "suites/runner/process.h"
#include "suites/runner/trial.h"
#include "suites/runner/variant.h"

namespace opcert {

namespace worker {
class Session;
}

// A reply, or how the worker ended in place of one.
struct Answer {
  worker::Reply reply;
  std::optional<FailureKind> death;
  std::string cause_of_death;
  std::string log;
};

// Requests that are encoded once and then sent to every variant.
class Batch {
 public:
  void Add(const Trial& trial) { Add(trial.Request(), trial.Weight()); }
  void Add(const worker::Request& request, double weight);
  size_t Size() const { return weights_.size(); }
  std::string_view Frames(size_t first, size_t end) const {
    return std::string_view(frames_).substr(starts_[first], starts_[end] - starts_[first]);
  }
  double Weight(size_t i) const { return weights_[i]; }
  const std::vector<std::string>& NewFeatures(size_t i) const { return new_features_[i]; }

 private:
  std::string frames_;
  std::vector<size_t> starts_{0};
  std::vector<double> weights_;
  std::vector<std::vector<std::string>> new_features_;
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
  // Fills an empty `answers` as they come, so that they outlast a throw.
  void Run(const Batch& batch, std::vector<Answer>& answers);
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
  // Adds answers until there are `end` of them.
  void Send(const Batch& batch, size_t end, std::vector<Answer>& answers);
  Answer Await(std::string_view& input, double weight);
  Answer Bury(FailureKind kind, std::string cause);
  [[noreturn]] void GiveUp(const std::string& reason);
  [[noreturn]] void RefuseTerminal();

  const Variant& variant_;
  bool patient_;
  Clock::time_point deadline_;
  std::unique_ptr<Process> process_;
  size_t consumed_ = 0;  // Of the process's output.
  std::unique_ptr<worker::Session> in_process_;
};

}  // namespace opcert
