#include "backends/calibration/plain/plain.h"

#include <algorithm>

namespace opcert::calibration {
namespace {

Values Dispatch(const Job& job) {
  switch (job.p.op) {
    case OpKind::kConv2d:
    case OpKind::kConvTranspose2d:
      return Convolve(job);
    case OpKind::kFullyConnected:
    case OpKind::kMatmul:
      return MultiplyMatrices(job);
    case OpKind::kMaxPool2d:
    case OpKind::kAvgPool2d:
      return Pool(job);
    case OpKind::kSoftmax:
      return Softmax(job);
    case OpKind::kAttention:
      return Attend(job);
    case OpKind::kQuantize:
    case OpKind::kDequantize:
      return Convert(job);
    case OpKind::kQuantParams:
      return ChooseQuantization(job);
    case OpKind::kAddRmsNorm:
      return AddAndNormalize(job);
    case OpKind::kBiasGelu:
      return BiasAndGelu(job);
    default:
      return Normalize(job);
  }
}

}  // namespace

double Narrow(const Job& job, double value) {
  Format format = FormatOf(job.p.y.type);
  format.truncates = job.method.truncating_store;
  format.flushes = job.method.round.flushes || job.method.flushing_store;
  if (job.method.finite_store && std::isinf(value)) {
    return std::copysign(format.overflow - std::ldexp(format.overflow, -format.digits), value);
  }
  return format(value);
}

double Saturate(const Job& job, double value) {
  if (std::isnan(value)) return 0;
  const double lowest = job.p.y.type == Type::kS8 ? -128 : 0;
  if (job.method.saturates || std::isinf(value)) return std::clamp(value, lowest, lowest + 255);
  return value - 256 * std::floor((value - lowest) / 256);
}

Values Compute(const Job& job) {
  Values y = Dispatch(job);
  if (!job.p.y) return y;
  const bool real = kernels::IsFloat(job.p.y.type);
  for (double& value : y) value = real ? Narrow(job, value) : Saturate(job, value);
  return y;
}

}  // namespace opcert::calibration
