// What max and average pooling share.
#pragma once

#include "reference/op/op.h"
#include "reference/ops/window.h"

namespace opcert {

Schema PoolingKeys();
Signature DescribePooling(const Params& params);

class PoolingExpectation : public Expectation {
 protected:
  PoolingExpectation(const Params& params, const Signature& signature, const Inputs& inputs);

  int64_t OutRow(int64_t output) const {
    return output / window_.columns.output % window_.rows.output;
  }
  int64_t OutColumn(int64_t output) const { return output % window_.columns.output; }

  // Calls visit(value) for each real element in an output's window.
  template <class Visit>
  void ForEachValue(int64_t output, Visit visit) const {
    const int64_t plane = output / (window_.rows.output * window_.columns.output);
    const double* values = &x_.values[plane * window_.rows.input * window_.columns.input];
    window_.ForEachTap(OutRow(output), OutColumn(output),
                       [&](int64_t pixel, int64_t /*tap*/) { visit(values[pixel]); });
  }

  double IdleValue(size_t /*output*/, int64_t /*index*/) const override { return zero_point_; }

  const Tensor& x_;
  Window window_;
  double zero_point_;
};

}  // namespace opcert
