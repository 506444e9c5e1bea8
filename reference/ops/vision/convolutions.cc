// Convolutions over one axis or three. Those over two have layouts and quantization, in linear/.
#include "reference/ops/vision/windows.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

std::vector<InputSpec> ConvolutionInputs(int64_t axes, const char* channels) {
  return {{"x", ImagePattern(axes)},
          {"weight",
           fmt::format("T[{}, {}] weight constant", channels, axes == 1 ? "k" : "kd, kh, kw")},
          {"bias", "T[oc] bias constant optional"}};
}

Shape KernelOf(const OpArguments& in) {
  const Shape& weight = in["weight"].shape();
  return {weight.begin() + 2, weight.end()};
}

Value Grouped(const OpArguments& in, WindowAxes window, bool transposed) {
  const int64_t groups = in.Int("groups");
  Check(in.Int("c") % groups == 0 && in.Int("oc") % groups == 0,
        "{} groups must divide both c and oc", groups);
  return Convolve(in["x"], in["weight"],
                  {.window = std::move(window),
                   .groups = groups,
                   .transposed = transposed,
                   .bias = in["bias"]});
}

}  // namespace

OpSpec ConvolutionOp(int64_t axes) {
  return {.name = fmt::format("conv{}d", axes),
          .summary = fmt::format(
              "y[o] = bias + the sum of weight[tap] * x[o * stride - pad + tap * dilation], over "
              "the taps and the channels of the filter's group. The padding holds zeros. {}",
              kPadSummary),
          .follows = "ONNX Conv",
          .inputs = ConvolutionInputs(axes, "oc, c/groups"),
          .attributes = WindowAttributes(axes, {}),
          .define = [](const OpArguments& in) -> Outputs {
            return {Grouped(in, SlidingWindow(in, KernelOf(in), false), false)};
          }};
}

OpSpec TransposedConvolutionOp(int64_t axes) {
  return {
      .name = fmt::format("conv_transpose{}d", axes),
      .summary = fmt::format(
          "y starts as bias, and weight[tap] * x[i] is added to y[i * stride - pad + tap * "
          "dilation], for each filter of the channel's group. pad cuts y's ends off, and "
          "output_padding lengthens its last. {}",
          kPadSummary),
      .follows = "ONNX ConvTranspose",
      .inputs = ConvolutionInputs(axes, "c, oc/groups"),
      .attributes = WindowAttributes(axes, {ListAttribute("output_padding", axes, 0)}),
      .define = [](const OpArguments& in) -> Outputs {
        return {Grouped(in, SpreadingWindow(in, KernelOf(in), in.Ints("output_padding")), true)};
      }};
}

}  // namespace opcert
