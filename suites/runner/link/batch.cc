#include "suites/runner/link/batch.h"

#include "backends/worker/wire.h"
#include "suites/runner/link/opt_in.h"
#include "suites/runner/link/request.h"

namespace opcert {
namespace {

constexpr uint64_t kLargestInline = 1 << 22;

uint32_t RevisionFor(const worker::Request& request) {
  for (const worker::Step& step : request.steps) {
    if (step.same_buffers || step.recreate) return 1;
    for (size_t i = 0; i < step.TensorCount(); ++i) {
      if (step.Tensor(i).view || step.Tensor(i).buffer >= 0) return 1;
    }
  }
  return 0;
}

}  // namespace

void Batch::Add(const Trial& trial) {
  worker::Request request = RequestWithoutData(trial);
  request.streamed = request.TensorBytes() > kLargestInline && !trial.test.ExpectsRefusal();
  if (!request.streamed) AddData(trial, request);
  Add(request, trial.Weight());
  entries_.back().test = &trial.test;
  if (request.streamed) entries_.back().streamed = &trial;
}

void Batch::Add(const worker::Request& request, double weight) {
  // First what may run out of memory, which then leaves the batch as it was.
  frames_ += worker::Frame(request);
  starts_.push_back(frames_.size());
  entries_.push_back({.weight = weight,
                      .new_features = NewFeaturesOf(request),
                      .revision = RevisionFor(request),
                      .bytes = request.TensorBytes()});
}

}  // namespace opcert
