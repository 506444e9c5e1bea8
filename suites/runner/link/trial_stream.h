// The harness's end of a streamed request. It makes the inputs a part at a time and keeps none, so
// that only the worker holds them.
#pragma once

#include <array>
#include <future>
#include <string>
#include <vector>

#include "backends/worker/step_memory.h"
#include "suites/runner/trial.h"

namespace opcert {

// Throws Interrupted, and std::runtime_error for a part that the trial does not have.
class TrialStream : public worker::Stream {
 public:
  explicit TrialStream(const Trial& trial) : trial_(trial), outputs_(trial.stages.size()) {}

  void Read(const worker::Pull& pull, std::span<char> into) override;
  // The answer to `pull`, which lasts until the next. Meanwhile the part after it is made.
  std::string_view FrameFor(const worker::Pull& pull);
  void Write(const worker::OutputPart& part) override;
  void MoveOutputsTo(worker::Reply& reply);

 private:
  const Stage& StageAt(size_t step) const;
  const Tensor& InputOf(const worker::Pull& pull) const;
  void MakeFrame(const worker::Pull& pull, std::string& frame);

  const Trial& trial_;
  std::string frame_;
  // By step: those of its first run, and those that changed.
  std::vector<std::array<std::vector<std::string>, 2>> outputs_;
  worker::Pull next_pull_;
  std::string next_frame_;
  std::future<void> making_next_;  // Last, since its destructor waits for the thread.
};

}  // namespace opcert
