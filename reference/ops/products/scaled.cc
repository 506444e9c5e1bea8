// Products of int8 and fp8 matrices with f32 scales, whose shapes follow from the attributes.
#include <fmt/core.h>

#include "reference/ops/products/products.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

constexpr int64_t kUsualBlock = 128;

std::vector<std::string> Fp8Types() { return {"e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"}; }

// The input of that name, times the input NAME_scale.
Value Scaled(const OpArguments& in, std::string_view name, ScaleBlock block,
             const Value& zero_points = {}) {
  const Value scales =
      Input(fmt::format("{}_scale", name), ElementType::kF32, block.ScalesOf(in[name]));
  return DequantizeBlocks(in[name], scales, block, zero_points);
}

// The same, with the blocks that the attribute NAME_scaling names.
Value Scaled(const OpArguments& in, std::string_view name, const Value& zero_points = {}) {
  const std::string_view scaling = in.Word(fmt::format("{}_scaling", name));
  if (scaling == "block") return Scaled(in, name, ScaleBlock{kUsualBlock, kUsualBlock});
  const ScaleBlock block = {scaling == "row" ? 1 : in[name].size(0), in[name].size(1)};
  return Scaled(in, name, block, zero_points);
}

std::vector<AttributeSpec> Scalings() {
  return {WordAttribute("x_scaling", {"tensor", "row"}),
          WordAttribute("w_scaling", {"tensor", "row"})};
}

OpSpec Fp8MatMul() {
  return {.name = "fp8_matmul",
          .summary =
              "y = (x * x_scale) (w * w_scale)^T + bias. A scale is f32[1, 1] for the whole "
              "tensor, or f32[rows, 1]. Both types are fnuz, or neither.",
          .follows = "PyTorch _scaled_mm",
          .inputs = {{"x", "X[m, k]"},
                     {"w", "W[n, k] weight constant"},
                     {"bias", "Out[n] bias constant optional"}},
          .types = {{"X", Fp8Types()}, {"W", Fp8Types()}, OutputTypes()},
          .attributes = Scalings(),
          .derived_inputs = {"x_scale", "w_scale"},
          .define = [](const OpArguments& in) -> Outputs {
            Check(FormatOf(in.Type("X")).HasMinusZero() == FormatOf(in.Type("W")).HasMinusZero(),
                  "both types must be fnuz, or neither");
            return {Project(Scaled(in, "x"), Scaled(in, "w"), in["bias"], in.Type("Out"))};
          }};
}

OpSpec Int8MatMul() {
  return {.name = "int8_matmul",
          .summary =
              "y = ((x - x_zero_point) * x_scale) (w * w_scale)^T + bias. A scale is "
              "f32[1, 1] for the whole tensor, or f32[rows, 1]. Each row of x has its own "
              "zero point, and the kernel sums the rows of w itself to correct for it.",
          .follows = "vLLM cutlass_scaled_mm_azp",
          .inputs = {{"x", "X[m, k]"},
                     {"w", "s8[n, k] weight constant"},
                     {"bias", "Out[n] bias constant optional"},
                     {"x_zero_point", "s32[m] range(-128, 127) optional"}},
          .types = {{"X", {"s8"}}, OutputTypes()},
          .attributes = Scalings(),
          .derived_inputs = {"x_scale", "w_scale"},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(Scaled(in, "x", in["x_zero_point"]), Scaled(in, "w"), in["bias"],
                            in.Type("Out"))};
          }};
}

OpSpec BlockScaledMatMul() {
  return {.name = "block_scaled_matmul",
          .summary =
              "y = (x * x_scale) (w * w_scale)^T + bias, with a scale for each 1 by block_k "
              "of x and each block_n by block_k of w. x_scale is f32[m, ceil(k / block_k)], "
              "and w_scale is f32[ceil(n / block_n), ceil(k / block_k)].",
          .follows = "vLLM w8a8_block_fp8_matmul, as DeepSeek-V3 uses it",
          .inputs = {{"x", "X[m, k]"},
                     {"w", "X[n, k] weight constant"},
                     {"bias", "Out[n] bias constant optional"}},
          .types = {{"X", {"e4m3fn", "e4m3fnuz", "s8"}}, OutputTypes()},
          .attributes = {IntAttribute("block_n", kUsualBlock, 1, 4096),
                         IntAttribute("block_k", kUsualBlock, 1, 4096)},
          .derived_inputs = {"x_scale", "w_scale"},
          .define = [](const OpArguments& in) -> Outputs {
            const int64_t block_k = in.Int("block_k");
            return {Project(Scaled(in, "x", ScaleBlock{1, block_k}),
                            Scaled(in, "w", ScaleBlock{in.Int("block_n"), block_k}), in["bias"],
                            in.Type("Out"))};
          }};
}

OpSpec Fp8WeightMatMul() {
  return {.name = "fp8_weight_matmul",
          .summary =
              "y = x (w * w_scale)^T + bias. w_scale is f32[1, 1] for the whole tensor, "
              "f32[n, 1] for rows, or f32[ceil(n / 128), ceil(k / 128)] for blocks.",
          .follows = "vLLM's FP8 Marlin",
          .inputs = {{"x", "T[m, k]"},
                     {"w", "W[n, k] weight constant"},
                     {"bias", "T[n] bias constant optional"}},
          .types = {{"W", Fp8Types()}},
          .attributes = {WordAttribute("w_scaling", {"tensor", "row", "block"})},
          .derived_inputs = {"w_scale"},
          .define = [](const OpArguments& in) -> Outputs {
            return {Project(in["x"], Scaled(in, "w"), in["bias"], in.Type("T"))};
          }};
}

}  // namespace

std::vector<OpSpec> ScaledProductOps() {
  return {Fp8MatMul(), Int8MatMul(), BlockScaledMatMul(), Fp8WeightMatMul()};
}

}  // namespace opcert
