#include "suites/runner/link/trial_stream.h"

#include <stdexcept>

#include "backends/worker/wire.h"
#include "reference/tensor/layout.h"
#include "suites/runner/interrupt.h"
#include "suites/runner/parallel.h"

namespace opcert {
namespace {

constexpr int64_t kTaskBytes = 1 << 17;

void Require(bool holds) {
  if (!holds) throw std::runtime_error("the worker named a part that no tensor has");
}

}  // namespace

const Stage& TrialStream::StageAt(size_t step) const {
  Require(step < trial_.stages.size());
  return *std::next(trial_.stages.begin(), static_cast<int64_t>(step));
}

const Tensor& TrialStream::InputOf(const worker::Pull& pull) const {
  const std::vector<Tensor>& inputs = StageAt(pull.step).inputs.tensors;
  Require(pull.input < inputs.size());
  const auto total = static_cast<uint64_t>(StoredBytes(inputs[pull.input]));
  Require(pull.first % 64 == 0 && pull.first <= total && pull.bytes <= total - pull.first);
  return inputs[pull.input];
}

void TrialStream::Read(const worker::Pull& pull, std::span<char> into) {
  if (WasInterrupted()) throw Interrupted();
  const Tensor& tensor = InputOf(pull);
  ParallelFor(trial_.means.threads, (std::ssize(into) + kTaskBytes - 1) / kTaskBytes,
              [&](int64_t task) {
                const int64_t done = task * kTaskBytes;
                PackPart(tensor, static_cast<int64_t>(pull.first) + done,
                         into.subspan(done, std::min(kTaskBytes, std::ssize(into) - done)));
              });
}

void TrialStream::MakeFrame(const worker::Pull& pull, std::string& frame) {
  const worker::FrameHeader header{.tag = worker::Tag::kInputPart, .length = pull.bytes};
  frame.resize(sizeof header + pull.bytes);
  std::memcpy(frame.data(), &header, sizeof header);
  Read(pull, std::span(frame).subspan(sizeof header));
}

std::string_view TrialStream::FrameFor(const worker::Pull& pull) {
  const auto total = static_cast<uint64_t>(StoredBytes(InputOf(pull)));
  const bool foreseen = making_next_.valid() && worker::Frame(pull) == worker::Frame(next_pull_);
  if (making_next_.valid()) making_next_.get();
  if (foreseen) {
    frame_.swap(next_frame_);
  } else {
    MakeFrame(pull, frame_);
  }
  // A worker pulls a tensor in order, in parts of one size.
  next_pull_ = pull;
  next_pull_.first += pull.bytes;
  next_pull_.bytes = std::min(pull.bytes, total - next_pull_.first);
  if (next_pull_.bytes > 0) {
    making_next_ = std::async([this] { MakeFrame(next_pull_, next_frame_); });
  }
  return frame_;
}

void TrialStream::Write(const worker::OutputPart& part) {
  if (WasInterrupted()) throw Interrupted();
  const std::vector<TensorSpec>& specs = StageAt(part.step).signature.outputs;
  Require(part.output < specs.size());
  std::vector<std::string>& outputs = outputs_[part.step][part.changed];
  outputs.resize(specs.size());
  std::string& output = outputs[part.output];
  const auto total = static_cast<size_t>(StoredBytes(specs[part.output]));
  Require(part.data.size() <= total - output.size());
  // Pages take memory only as they are filled, while the worker gives up its own.
  if (output.empty()) output.reserve(total);
  output += part.data;
}

void TrialStream::MoveOutputsTo(worker::Reply& reply) {
  for (size_t step = 0; step < std::min(reply.steps.size(), outputs_.size()); ++step) {
    reply.steps[step].outputs = std::move(outputs_[step][0]);
    reply.steps[step].changed_outputs = std::move(outputs_[step][1]);
  }
}

}  // namespace opcert
