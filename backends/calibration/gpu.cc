#include "backends/calibration/gpu.h"

#include "backends/calibration/vocabulary.h"

namespace opcert::calibration {

void UseTensorCore(Job& job, TensorCore core) {
  Format operands = FormatOf(job.p.x.type);
  if (job.p.x.type == Type::kF32) {
    operands = kTruncatedTensorFloat;
    RoundOperands(operands)(job);
    core.terms /= 2;
  }
  core.least_exponent = std::ilogb(operands.tiny);
  job.method.tensor_core = core;
  job.method.exponentials = {operands};
}

void UseFlashAttention(Job& job) {
  UseTensorCore(job, kH100);
  job.method.flash_tile = 32;
  job.method.fast_math = true;
}

Declared FlashAttentionArithmetic() {
  return {{"softmax", "online"},
          {"intermediates.probabilities", kOwnType},
          {"accumulator_rounding", "truncate"},
          {"math", "fast"}};
}

Narrowing ToOwnType(const Job& job) { return {FormatOf(job.p.y.type)}; }

void NarrowNormalized(Job& job) { job.method.normalized = ToOwnType(job); }

void NarrowStatistics(Job& job) {
  job.method.statistics = ToOwnType(job);
  job.method.folded = job.method.reciprocal = true;
}

}  // namespace opcert::calibration
