// MX and NVFP4, whose short blocks have scales of one byte. The scales are row-major, not swizzled.
#include "reference/ops/quantization/blocks.h"
#include "reference/primitives/quantization/scaling.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

constexpr int64_t kMxBlock = 32;
constexpr int64_t kNvBlock = 16;

TypeSpec MxTypes(std::string variable) { return {std::move(variable), {"e4m3fn", "e2m1", "e5m2"}}; }

OpSpec QuantizeMx() {
  return {.name = "quantize_mx",
          .summary =
              "Each 32 elements share an e8m0 scale, and y = x / scale, rounded to nearest "
              "and saturated. With max |x| = m * 2^e and Out's largest value t * 2^f, m and "
              "t from 1 to below 2, the scale is 2^(e - f). By rule it is doubled never "
              "(floor), if m > 1 (ceil), if m > t (rceil), if m rounds to 2 in Out (even), "
              "or as the kernel likes (any).",
          .follows = "OCP Microscaling Formats, with the rules of torchao to_mx",
          .inputs = {{"x", "T[..., n]"}},
          .outputs = {"y", "scale"},
          .types = {MxTypes("Out")},
          .sizes = {{.name = "n", .multiple = kMxBlock}},
          .attributes = {WordAttribute("rule", {"floor", "ceil", "rceil", "even", "any"})},
          .define = [](const OpArguments& in) -> Outputs {
            const Codes codes = {in.Type("Out")};
            // Kernels keep the scale a normal f32.
            const Value scale = AsReturned(ScaleFor(
                BlockMax(Abs(in["x"]), -1, kMxBlock), codes,
                {ParseScaleRule(in.Word("rule")), ElementType::kE8m0, codes.top * kF32.Tiny()}));
            const Value each = OverBlocks(scale, -1, kMxBlock, in.Int("n"));
            return {QuantizeSymmetric(in["x"], each, codes), scale};
          }};
}

OpSpec DequantizeMx() {
  return {.name = "dequantize_mx",
          .summary = "y = x * scale, with one scale for each 32 elements.",
          .follows = "OCP Microscaling Formats",
          .inputs = {{"x", "Q[..., n]"}, {"scale", "e8m0[..., n/32] positive"}},
          .types = {MxTypes("Q"), {"Out", {"f32", "f16", "bf16"}}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value each = OverBlocks(Widen(in["scale"]), -1, kMxBlock, in.Int("n"));
            return {Narrow(Widen(in["x"]) * each, in.Type("Out"))};
          }};
}

OpSpec QuantizeNvfp4() {
  return {.name = "quantize_nvfp4",
          .summary =
              "Each 16 elements share scale = global_scale * max |x| / 6 in e4m3fn, and y = "
              "x * global_scale / scale in e2m1. Both are rounded to nearest and saturated. "
              "A scale below 2^-6 may be raised up to that, and a block of zeros may have "
              "any from 0 to 1.",
          .follows = "vLLM scaled_fp4_quant, with row-major scales",
          .inputs = {{"x", "T[..., n]"}, {"global_scale", "f32[1] scale"}},
          .outputs = {"y", "scale"},
          .sizes = {{.name = "n", .multiple = kNvBlock}},
          .define = [](const OpArguments& in) -> Outputs {
            const Codes codes = {ElementType::kE2m1};
            const Value global = in["global_scale"];
            const Value scale = AsReturned(
                ScaleFor(Widen(BlockMax(Abs(in["x"]), -1, kNvBlock)) * global, codes,
                         {.type = ElementType::kE4m3fn, .floor = codes.top * kE4m3fn.Tiny()}));
            const Value each = OverBlocks(Widen(scale) / global, -1, kNvBlock, in.Int("n"));
            return {QuantizeSymmetric(in["x"], each, codes), scale};
          }};
}

OpSpec DequantizeNvfp4() {
  return {.name = "dequantize_nvfp4",
          .summary = "y = x * scale / global_scale, with one scale for each 16 elements.",
          .follows = "vLLM dequantize_to_dtype, with row-major scales",
          .inputs = {{"x", "e2m1[..., n]"},
                     {"scale", "e4m3fn[..., n/16] positive"},
                     {"global_scale", "f32[1] scale"}},
          .types = {{"Out", {"f32", "f16", "bf16"}}},
          .define = [](const OpArguments& in) -> Outputs {
            const Value scale = Widen(in["scale"]) / in["global_scale"];
            const Value each = OverBlocks(scale, -1, kNvBlock, in.Int("n"));
            return {Narrow(Widen(in["x"]) * each, in.Type("Out"))};
          }};
}

}  // namespace

std::vector<OpSpec> MicroscalingOps() {
  return {QuantizeMx(), DequantizeMx(), QuantizeNvfp4(), DequantizeNvfp4()};
}

}  // namespace opcert
