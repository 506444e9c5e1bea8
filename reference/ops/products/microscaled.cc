// Products of MX and NVFP4 matrices. Their scales are plain rows, not tiled as some engines want.
#include <fmt/core.h>

#include "reference/ops/products/products.h"

namespace opcert {
namespace {

std::vector<std::string> MxTypes() { return {"e4m3fn", "e5m2", "e2m1"}; }

Value Mx(const OpArguments& in, std::string_view name) {
  return DequantizeBlocks(in[name], in[fmt::format("{}_scale", name)], {1, 32});
}

Value Nvfp4(const OpArguments& in, std::string_view name) {
  const Value scales =
      Dequantize(in[fmt::format("{}_scale", name)], in[fmt::format("{}_tensor_scale", name)], 0.0);
  return DequantizeBlocks(in[name], scales, {1, 16});
}

OpSpec MxMatMul() {
  return {.name = "mx_matmul",
          .summary =
              "y = (x * x_scale) (w * w_scale)^T + bias, with one power of two for each 32 "
              "neighbours in a row.",
          .follows = "OCP Microscaling Formats 1.0",
          .inputs = {{"x", "X[m, k]"},
                     {"w", "W[n, k] weight constant"},
                     {"x_scale", "e8m0[m, k/32] scale"},
                     {"w_scale", "e8m0[n, k/32] scale constant"},
                     {"bias", "Out[n] bias constant optional"}},
          .types = {{"X", MxTypes()}, {"W", MxTypes()}, OutputTypes()},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(Mx(in, "x"), Mx(in, "w"), in["bias"], in.Type("Out"))};
          }};
}

OpSpec MxWeightMatMul() {
  return {.name = "mx_weight_matmul",
          .summary =
              "y = x (w * w_scale)^T + bias, with one power of two for each 32 neighbours "
              "in a row of w.",
          .follows = "OCP Microscaling Formats 1.0",
          .inputs = {{"x", "T[m, k]"},
                     {"w", "W[n, k] weight constant"},
                     {"w_scale", "e8m0[n, k/32] scale constant"},
                     {"bias", "T[n] bias constant optional"}},
          .types = {{"W", {"e2m1", "e4m3fn", "e5m2"}}},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(in["x"], Mx(in, "w"), in["bias"], in.Type("T"))};
          }};
}

OpSpec Nvfp4MatMul() {
  return {
      .name = "nvfp4_matmul",
      .summary =
          "y = (x * x_scale * x_tensor_scale) (w * w_scale * w_tensor_scale)^T + bias, "
          "with one of x_scale and of w_scale for each 16 neighbours in a row.",
      .follows = "vLLM cutlass_scaled_fp4_mm, whose alpha is the product of the tensors' scales",
      .inputs = {{"x", "X[m, k]"},
                 {"w", "e2m1[n, k] weight constant"},
                 {"x_scale", "e4m3fn[m, k/16] scale"},
                 {"w_scale", "e4m3fn[n, k/16] scale constant"},
                 {"x_tensor_scale", "f32[1] scale"},
                 {"w_tensor_scale", "f32[1] scale constant"},
                 {"bias", "Out[n] bias constant optional"}},
      .types = {{"X", {"e2m1"}}, OutputTypes()},
      .define = [](const OpArguments& in) -> Outputs {
        return {Project(Nvfp4(in, "x"), Nvfp4(in, "w"), in["bias"], in.Type("Out"))};
      }};
}

OpSpec Nvfp4WeightMatMul() {
  return {.name = "nvfp4_weight_matmul",
          .summary =
              "y = x (w * w_scale * w_tensor_scale)^T + bias, with one of w_scale for each "
              "16 neighbours in a row.",
          .follows = "vLLM's NVFP4 Marlin",
          .inputs = {{"x", "T[m, k]"},
                     {"w", "e2m1[n, k] weight constant"},
                     {"w_scale", "e4m3fn[n, k/16] scale constant"},
                     {"w_tensor_scale", "f32[1] scale constant"},
                     {"bias", "T[n] bias constant optional"}},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(in["x"], Nvfp4(in, "w"), in["bias"], in.Type("T"))};
          }};
}

}  // namespace

std::vector<OpSpec> MicroscaledProductOps() {
  return {MxMatMul(), MxWeightMatMul(), Nvfp4MatMul(), Nvfp4WeightMatMul()};
}

}  // namespace opcert
