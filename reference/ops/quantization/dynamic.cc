// To int8 and fp8, with an f32 scale for a tensor, a token or a block.
#include "reference/ops/quantization/blocks.h"
#include "reference/primitives/quantization/scaling.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

// The highest that an engine has: vLLM's, for a token.
constexpr double kFloor = 0x1p-9;

TypeSpec CodeTypes(std::string variable) {
  return {std::move(variable), {"e4m3fn", "s8", "e5m2", "e4m3fnuz"}};
}

AttributeSpec ReducedRange() { return FlagAttribute("reduced_range", false); }
AttributeSpec Block() { return IntAttribute("block", 128, 1, 4096); }
AttributeSpec BlockRows() { return IntAttribute("block_rows", 1, 1, 4096); }

Codes CodesOf(const OpArguments& in) {
  const ElementType type = in.Type("Out");
  if (in.Int("reduced_range") == 0) return {type};
  Check(type == ElementType::kE4m3fnuz, "reduced_range is for e4m3fnuz, not {}", Name(type));
  return {type, 224};
}

Outputs Quantized(const OpArguments& in, const Value& largest) {
  const Value scale = AsReturned(ScaleFor(largest, CodesOf(in), {.floor = kFloor}));
  return {QuantizeSymmetric(in["x"], scale, CodesOf(in)), scale};
}

Value OverTiles(const OpArguments& in, const Value& scale) {
  const Value rows = OverBlocks(scale, -2, in.Int("block_rows"), in.Int("m"));
  return OverBlocks(rows, -1, in.Int("block"), in.Int("n"));
}

OpSpec PerTensor() {
  return {.name = "quantize_per_tensor",
          .summary = "As quantize_per_token, with one scale for all of x.",
          .follows = "vLLM dynamic_scaled_fp8_quant",
          .inputs = {{"x", "T[...]"}},
          .outputs = {"y", "scale"},
          .types = {CodeTypes("Out")},
          .attributes = {ReducedRange()},
          .define = [](const OpArguments& in) {
            return Quantized(in, Max(Abs(Reshape(in["x"], {-1})), 0));
          }};
}

OpSpec PerToken() {
  return {.name = "quantize_per_token",
          .summary =
              "For each row, scale = min(max |x|, upper) / top, and y = x / scale, rounded "
              "to nearest and saturated at top. top is the largest value of Out, or 224 for "
              "e4m3fnuz with reduced_range. A maximum below 2^-9 may be raised up to that, "
              "and a row of zeros may have any scale from 0 to 1.",
          .follows = "vLLM dynamic_per_token_scaled_fp8_quant and dynamic_scaled_int8_quant",
          .inputs = {{"x", "T[..., n]"}, {"upper", "f32[1] scale optional"}},
          .outputs = {"y", "scale"},
          .types = {CodeTypes("Out")},
          .attributes = {ReducedRange()},
          .define = [](const OpArguments& in) {
            const Value largest = Max(Abs(in["x"]), -1);
            if (!in["upper"]) return Quantized(in, largest);
            Check(IsFloat(in.Type("Out")), "upper is for fp8, not {}", Name(in.Type("Out")));
            return Quantized(in, Minimum(largest, in["upper"]));
          }};
}

OpSpec PerBlock() {
  return {
      .name = "quantize_per_block",
      .summary =
          "As quantize_per_token, with one scale for each tile of block_rows by block "
          "elements; the last tiles may be short. With power_of_two, the scale is "
          "rounded up to one before x is divided by it.",
      .follows = "vLLM per_token_group_quant_fp8, DeepGEMM per_block_cast_to_fp8",
      .inputs = {{"x", "T[..., m, n]"}},
      .outputs = {"y", "scale"},
      .types = {CodeTypes("Out")},
      .attributes = {Block(), BlockRows(), FlagAttribute("power_of_two", false), ReducedRange()},
      .define = [](const OpArguments& in) -> Outputs {
        const Value largest =
            BlockMax(BlockMax(Abs(in["x"]), -1, in.Int("block")), -2, in.Int("block_rows"));
        const ScaleRule rule =
            in.Int("power_of_two") != 0 ? ScaleRule::kRatioCeil : ScaleRule::kRatio;
        const Value scale =
            AsReturned(ScaleFor(largest, CodesOf(in), {.rule = rule, .floor = kFloor}));
        return {QuantizeSymmetric(in["x"], OverTiles(in, scale), CodesOf(in)), scale};
      }};
}

OpSpec DequantizePerToken() {
  return {.name = "dequantize_per_token",
          .summary = "y = x * scale, with one scale for each row.",
          .follows = "ONNX DequantizeLinear",
          .inputs = {{"x", "Q[..., n]"}, {"scale", "f32[..., 1] scale"}},
          .types = {CodeTypes("Q"), {"Out", {"f32", "f16", "bf16"}}},
          .define = [](const OpArguments& in) -> Outputs {
            return {Narrow(Widen(in["x"]) * in["scale"], in.Type("Out"))};
          }};
}

OpSpec DequantizePerBlock() {
  return {.name = "dequantize_per_block",
          .summary =
              "y = x * scale, with one scale for each tile of block_rows by block elements. "
              "scale is f32[..., ceil(m / block_rows), ceil(n / block)].",
          .follows = "DeepSeek-V3 weight_dequant",
          .inputs = {{"x", "Q[..., m, n]"}},
          .types = {CodeTypes("Q"), {"Out", {"f32", "f16", "bf16"}}},
          .attributes = {Block(), BlockRows()},
          .derived_inputs = {"scale"},
          .define = [](const OpArguments& in) -> Outputs {
            Shape tiles = in["x"].shape();
            tiles.end()[-2] = (in.Int("m") - 1) / in.Int("block_rows") + 1;
            tiles.back() = (in.Int("n") - 1) / in.Int("block") + 1;
            const Value scale = Input("scale", ElementType::kF32, tiles);
            return {Narrow(Widen(in["x"]) * OverTiles(in, scale), in.Type("Out"))};
          }};
}

}  // namespace

std::vector<OpSpec> DynamicQuantizationOps() {
  return {PerTensor(), PerToken(), PerBlock(), DequantizePerToken(), DequantizePerBlock()};
}

}  // namespace opcert
