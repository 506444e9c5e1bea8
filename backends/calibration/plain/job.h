// One run of one op, with its inputs copied out so that a variant may tamper with them.
#pragma once

#include <opcert/backend.h>

#include <vector>

#include "backends/calibration/plain/method.h"

namespace opcert::calibration {

using kernels::OpKind;
using kernels::Type;

// In logical order. Empty if the tensor is absent.
using Values = std::vector<double>;

struct Job {
  Job(const kernels::Problem& problem, const opcert_call& of_call);

  // Negative axes count from the end. An axis that the tensor lacks has the size 1.
  static int64_t Size(const kernels::Tensor& tensor, int64_t axis);
  int64_t Coordinate(int64_t output, int64_t axis) const;
  // How many terms meet in one output; for attention, the keys.
  int64_t Reduction() const;
  // The size of the padded input less that of the span, along rows (0) or columns (1).
  int64_t Slack(size_t axis) const;
  int64_t Span(size_t axis) const { return (p.kernel[axis] - 1) * p.dilation[axis] + 1; }

  kernels::Problem p;
  const opcert_call* call;
  Values x, w, bias, gamma, beta, key, value, mask, residual;
  Values x_scale, x_zero_point, w_scale, w_zero_point, w_offset, y_scale, y_zero_point;
  Method method;
  const Job* earlier = nullptr;   // The last run of the same created op. Its call is gone.
  const Job* previous = nullptr;  // The same of the session, whatever op made it.
  uint64_t runs_before = 0;       // In the session.
  bool stores = true;
  std::vector<int64_t> reported_shape;  // If set, nothing is computed.
};

}  // namespace opcert::calibration
