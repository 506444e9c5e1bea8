// What quantize and dequantize share: one scale and zero point, or one for each index of axis 1.
#pragma once

#include "reference/op/op.h"
#include "reference/ops/linear/linear.h"
#include "reference/program/builder.h"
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

// A scale or a zero point, so that it broadcasts along axis 1 of x.
inline Value AlongChannels(const Value& factors, const Value& x) {
  Shape shape(std::max<int64_t>(1, x.rank() - 1), 1);
  shape[0] = factors.size(0);
  return Reshape(factors, shape);
}

}  // namespace opcert
