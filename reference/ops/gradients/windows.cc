// The gradients of convolution and pooling. They take their forward op's keys.
#include "reference/ops/gradients/backward.h"
#include "reference/ops/window.h"

namespace opcert {
namespace {

// The pads are numbers, since a backward kernel gets those that the forward one resolved.
std::vector<AttributeSpec> WindowAnd(std::vector<AttributeSpec> attributes) {
  for (Key key : WindowKeys()) {
    if (std::exchange(key.required, false)) key.fallback = Shape{1, 1};
    key.words.clear();
    key.aliases.clear();
    attributes.push_back({key});
  }
  return attributes;
}

OpSpec Conv2dBackward() {
  return {
      .name = "conv2d_backward",
      .summary =
          "The gradients of conv2d with a bias, whose keys it takes; pad is top, left, bottom, "
          "right. w is [oc, channels / groups, k] and dy has the shape of the result. Each "
          "term x * w of an output adds dy * w to dx and dy * x to dw, and dbias sums dy for each "
          "filter.",
      .follows = "PyTorch convolution_backward",
      .inputs = {{"x", "T[batch, channels, height, width]"}},
      .outputs = {"dx", "dw", "dbias"},
      .attributes = WindowAnd({IntAttribute("oc", 1, 1, INT32_MAX), {GroupsKey(), 1, INT32_MAX}}),
      .derived_inputs = {"w", "dy"},
      .define = [forward = Conv2dOp()](const OpArguments& in) {
        return Backward(forward, in, {"x", "w", "bias"});
      }};
}

OpSpec MaxPool2dBackward() {
  return {.name = "maxpool2d_backward",
          .summary =
              "The gradient of maxpool2d, whose keys it takes; pad is top, left, bottom, right. "
              "Each element of dy is added to dx at the maximum of its window. Of equal maxima the "
              "first in row-major order takes it all, and in a window with a NaN any element may.",
          .follows = "PyTorch max_pool2d_with_indices_backward",
          .inputs = {{"x", "T[batch, channels, height, width]"}},
          .outputs = {"dx"},
          .attributes = WindowAnd({FlagAttribute("ceil", false)}),
          .derived_inputs = {"dy"},
          .define = [forward = MaxPool2dOp()](const OpArguments& in) {
            return Backward(forward, in, {"x"});
          }};
}

OpSpec AvgPool2dBackward() {
  return {
      .name = "avgpool2d_backward",
      .summary =
          "The gradient of avgpool2d, whose keys it takes; pad is top, left, bottom, right. "
          "Each element of dy, over the divisor that its window has there, is added to dx at "
          "every real element of that window. x gives only the shape.",
      .follows = "PyTorch avg_pool2d_backward",
      .inputs = {{"x", "T[batch, channels, height, width]"}},
      .outputs = {"dx"},
      .attributes = WindowAnd({FlagAttribute("ceil", false), FlagAttribute("count_pad", false)}),
      .derived_inputs = {"dy"},
      .define = [forward = AvgPool2dOp()](const OpArguments& in) {
        return Backward(forward, in, {"x"});
      }};
}

}  // namespace

std::vector<OpSpec> WindowGradientOps() {
  return {Conv2dBackward(), MaxPool2dBackward(), AvgPool2dBackward()};
}

}  // namespace opcert
