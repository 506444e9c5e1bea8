// What quantize and dequantize share: one scale and zero point, or one for each index of axis 1.
#pragma once

#include "reference/input_error.h"
#include "reference/op/op.h"
#include "reference/ops/linear/linear.h"
#include "reference/tensor/layout.h"

namespace opcert {

// `quantized` is "x" or "y".
inline Signature DescribeConversion(const Params& params, std::string_view quantized) {
  Signature signature;
  const Layout layout = ParseLayout(params.Word("layout"));
  const bool per_channel = params.Int("per_channel");
  const size_t min_rank = per_channel || layout != Layout::kNchw ? 2 : 1;
  const Shape& x = signature.RequireShape(params, "x", min_rank, 5);
  signature.inputs.push_back({"x", params.Type(), x, layout});
  AddQuantization(quantized, {per_channel ? x[1] : 1}, signature);
  signature.outputs.push_back({"y", params.Type("ytype"), x, layout});
  signature.axes = ImageAxes(x.size());
  signature.work = ElementCount(x);
  return signature;
}

class ConversionExpectation : public Expectation {
 protected:
  ConversionExpectation(const Signature& signature, const Inputs& inputs)
      : x_(inputs.tensors[0]),
        type_(signature.outputs[0].type),
        scales_(inputs.tensors[1].values),
        zero_points_(inputs.tensors[2].values),
        pixels_(scales_.size() > 1 ? ElementCount(std::span(x_.shape).subspan(2)) : 1) {
    values_[0].resize(x_.values.size());
  }

  double Scale(int64_t index) const { return scales_[Channel(index)]; }
  double ZeroPoint(int64_t index) const { return zero_points_[Channel(index)]; }

  const Tensor& x_;
  ElementType type_;  // Of the output.

 private:
  size_t Channel(int64_t index) const {
    return scales_.size() == 1 ? 0 : index / pixels_ % scales_.size();
  }

  const std::vector<double>& scales_;
  const std::vector<double>& zero_points_;
  int64_t pixels_;
};

}  // namespace opcert
