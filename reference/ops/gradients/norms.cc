// The gradients of the norms. A kernel computes the statistics again, or runs its forward kernel.
#include "reference/ops/gradients/backward.h"

namespace opcert {
namespace {

OpSpec LayerNormBackward() {
  return {.name = "layer_norm_backward",
          .summary =
              "The gradients of layer_norm over the last axis. With s = sqrt(variance + eps), z = "
              "(x - mean)/s and g = dy * gamma: dx = (g - mean(g) - z * mean(g * z))/s. dgamma "
              "sums dy * z "
              "over the rows, and dbeta sums dy.",
          .follows = "PyTorch native_layer_norm_backward",
          .inputs = {{"x", "T[..., n]"}, {"gamma", "T[n] gain"}},
          .outputs = {"dx", "dgamma", "dbeta"},
          .attributes = {RealAttribute("eps", 1e-5, 0, 1)},
          .derived_inputs = {"dy"},
          .define = [forward = LayerNormOp()](const OpArguments& in) {
            return Backward(forward, in, {"x", "gamma", "beta"});
          }};
}

OpSpec RmsNormBackward() {
  return {
      .name = "rms_norm_backward",
      .summary =
          "The gradients of rms_norm over the last axis. With s = sqrt(mean(x^2) + eps), z = "
          "x/s and g = dy * gamma: dx = (g - z * mean(g * z))/s. dgamma sums dy * z over the rows.",
      .follows = "PyTorch rms_norm, by autograd",
      .inputs = {{"x", "T[..., n]"}, {"gamma", "T[n] gain"}},
      .outputs = {"dx", "dgamma"},
      .attributes = {RealAttribute("eps", 1e-5, 0, 1)},
      .derived_inputs = {"dy"},
      .define = [forward = RmsNormOp()](const OpArguments& in) {
        return Backward(forward, in, {"x", "gamma"});
      }};
}

OpSpec GroupNormBackward() {
  return {
      .name = "group_norm_backward",
      .summary =
          "The gradients of group_norm. dx is as in layer_norm_backward, with each mean over "
          "one group of neighbouring channels of one image. dgamma sums dy * z for each channel, "
          "and dbeta sums dy.",
      .follows = "PyTorch native_group_norm_backward",
      .inputs = {{"x", "T[batch, channels, height, width]"}, {"gamma", "T[channels] gain"}},
      .outputs = {"dx", "dgamma", "dbeta"},
      .attributes = {{GroupsKey(), 1, INT32_MAX}, RealAttribute("eps", 1e-5, 0, 1)},
      .derived_inputs = {"dy"},
      .define = [forward = GroupNormOp()](const OpArguments& in) {
        return Backward(forward, in, {"x", "gamma", "beta"});
      }};
}

}  // namespace

std::vector<OpSpec> NormGradientOps() {
  return {LayerNormBackward(), RmsNormBackward(), GroupNormBackward()};
}

}  // namespace opcert
