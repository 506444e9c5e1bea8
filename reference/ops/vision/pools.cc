// Pools over one axis or three. Those over two have layouts and integers, in pooling/.
#include "reference/ops/vision/windows.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

constexpr const char* kCeilSummary =
    "With ceil, a last window may hang over the end, unless it would start in the padding.";

AttributeSpec KernelAttribute(int64_t axes) {
  return ListAttribute("k", axes, 1, Key::Role::kWindow);
}

Value Pooled(const OpArguments& in, Pooling pooling) {
  return Pool(pooling, in["x"], SlidingWindow(in, in.Ints("k"), in.Int("ceil") != 0));
}

}  // namespace

OpSpec MaxPoolOp(int64_t axes) {
  return {
      .name = fmt::format("maxpool{}d", axes),
      .summary = fmt::format("y[o] is the largest x[o * stride - pad + tap * dilation] of k "
                             "taps. The padding takes no part. {} {}",
                             kPadSummary, kCeilSummary),
      .follows = "ONNX MaxPool",
      .inputs = {{"x", ImagePattern(axes)}},
      .attributes = WindowAttributes(axes, {KernelAttribute(axes), FlagAttribute("ceil", false)}),
      .define = [](const OpArguments& in) -> Outputs { return {Pooled(in, Pooling::kMax)}; }};
}

OpSpec AvgPoolOp(int64_t axes) {
  return {.name = fmt::format("avgpool{}d", axes),
          .summary = fmt::format("y[o] is the mean of x[o * stride - pad + tap * dilation] over k "
                                 "taps. With count_pad the padding counts as zeros, but what lies "
                                 "beyond it never counts. {} {}",
                                 kPadSummary, kCeilSummary),
          .follows = "ONNX AveragePool",
          .inputs = {{"x", ImagePattern(axes)}},
          .attributes = WindowAttributes(axes, {KernelAttribute(axes), FlagAttribute("ceil", false),
                                                FlagAttribute("count_pad", false)}),
          .define = [](const OpArguments& in) -> Outputs {
            return {Pooled(in, in.Int("count_pad") ? Pooling::kPaddedMean : Pooling::kMean)};
          }};
}

}  // namespace opcert
