#include "suites/runner/trial_stream.h"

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

std::string_view TrialStream::FrameFor(const worker::Pull& pull) {
  InputOf(pull);
  const worker::FrameHeader header{.tag = worker::Tag::kInputPart, .length = pull.bytes};
  frame_.resize(sizeof header + pull.bytes);
  std::memcpy(frame_.data(), &header, sizeof header);
  Read(pull, std::span(frame_).subspan(sizeof header));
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
