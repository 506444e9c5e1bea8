#include "backends/calibration/plain/job.h"

namespace opcert::calibration {

Job::Job(const kernels::Problem& problem, const opcert_call& of_call) : p(problem), call(&of_call) {
  const auto load = [&](const char* name, Values& values) {
    const opcert_tensor* tensor = opcert_input(call, name);
    values.resize(tensor ? opcert_count(tensor) : 0);
    for (int64_t i = 0; i < std::ssize(values); ++i) values[i] = opcert_load(tensor, i);
  };
  load("x", x);
  load("w", w);
  load("bias", bias);
  load("gamma", gamma);
  load("beta", beta);
  load("key", key);
  load("value", value);
  load("mask", mask);
  load("residual", residual);
  load("x_scale", x_scale);
  load("x_zero_point", x_zero_point);
  load("w_scale", w_scale);
  load("w_zero_point", w_zero_point);
  load("w_offset", w_offset);
  load("y_scale", y_scale);
  load("y_zero_point", y_zero_point);
}

int64_t Job::Size(const kernels::Tensor& tensor, int64_t axis) {
  if (axis < 0) axis += std::ssize(tensor.shape);
  return axis >= 0 && axis < std::ssize(tensor.shape) ? tensor.shape[axis] : 1;
}

int64_t Job::Coordinate(int64_t output, int64_t axis) const {
  if (axis < 0) axis += std::ssize(p.y.shape);
  return axis < 0 ? 0 : output / p.y.Count(axis + 1) % Size(p.y, axis);
}

int64_t Job::Reduction() const {
  const int64_t taps = p.kernel[0] * p.kernel[1];
  switch (p.op) {
    case OpKind::kConv2d:
    case OpKind::kConvTranspose2d:
      return p.x.shape[1] / p.groups * taps;
    case OpKind::kFullyConnected:
    case OpKind::kGroupNorm:
      return p.x.Count(1) / p.groups;
    case OpKind::kMatmul:
      return Size(p.x, p.transpose_x ? -2 : -1);
    case OpKind::kLayerNorm:
    case OpKind::kRmsNorm:
    case OpKind::kQuantParams:
      return p.x.Count(p.axis);
    case OpKind::kAddRmsNorm:
      return p.x.shape.back();
    case OpKind::kSoftmax:
      return p.x.shape[p.axis];
    case OpKind::kAttention:
      return p.key.shape[2];
    default:
      return taps;
  }
}

int64_t Job::Slack(size_t axis) const {
  return p.x.shape[2 + axis] + p.pad[axis] + p.pad[2 + axis] - Span(axis);
}

}  // namespace opcert::calibration
