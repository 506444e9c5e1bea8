#include <algorithm>

#include "backends/calibration/library/quantization/codes.h"

namespace opcert::library {
namespace {

float LargestOf(const Array& x, int64_t first, int64_t count) {
  float largest = 0;
  for (int64_t i = first; i < first + count; ++i) largest = Larger(largest, x(i));
  return largest;
}

// Works on the bits of the maximum, as kernels do.
float MxScale(const Run& run, float largest, opcert_type type) {
  if (std::isnan(largest)) return largest;
  const std::string_view rule = run.Word("rule");
  const auto exponent = [](uint32_t bits) { return static_cast<int>(bits >> 23) - 127; };
  const uint32_t bits = opcert_float_bits(largest);
  const uint32_t top = opcert_float_bits(TopOf(type));
  uint32_t carry = 0;
  if (rule == "ceil") carry = 0x7FFFFF;
  if (rule == "rceil" || rule == "any") carry = 0x7FFFFF - (top & 0x7FFFFF);
  if (rule == "even") carry = 0x400000 >> opcert_mini_format_of(type)->fraction_bits;
  int power = exponent(bits + carry) - exponent(top);
  if (run.Faulty("mx_exponent_of_quotient") && type == OPCERT_E2M1) {
    power = exponent(opcert_float_bits(largest / 6));
  }
  return std::ldexp(1.0F, std::clamp(power, -127, 127));
}

void QuantizeMx(Run& run) {
  run.Declare("subnormals", "preserve");
  const Array& x = run["x"];
  Array& y = run.Out(0);
  Array& scale = run.Out(1);
  const bool away = run.Faulty("e2m1_ties_away") && y.type == OPCERT_E2M1;
  for (int64_t block = 0; block < scale.Count(); ++block) {
    scale[block] = MxScale(run, LargestOf(x, 32 * block, 32), y.type);
    for (int64_t i = 32 * block; i < 32 * (block + 1); ++i) {
      const float steps = x(i) / scale(block);
      y[i] = away ? std::nextafter(steps, 2 * steps) : steps;
    }
  }
}

void QuantizeNvfp4(Run& run) {
  run.Declare("subnormals", "preserve");
  const Array& x = run["x"];
  const float global = run["global_scale"](0);
  Array& y = run.Out(0);
  Array& scale = run.Out(1);
  const int saturate = run.Faulty("nvfp4_scale_overflows") ? 0 : 1;
  for (int64_t block = 0; block < scale.Count(); ++block) {
    const float wanted = global * (LargestOf(x, 16 * block, 16) * (1.0F / 6));
    scale[block] = opcert_from_mini(OPCERT_E4M3FN, opcert_to_mini(OPCERT_E4M3FN, wanted, saturate));
    const float inverse = scale(block) == 0 ? 0 : 1 / (scale(block) * (1 / global));
    for (int64_t i = 16 * block; i < 16 * (block + 1); ++i) y[i] = x(i) * inverse;
  }
}

void DequantizeMx(Run& run) {
  const Array& x = run["x"];
  const Array& scale = run["scale"];
  Array& y = run.Out();
  for (int64_t i = 0; i < x.Count(); ++i) y[i] = x(i) * scale(i / 32);
}

void DequantizeNvfp4(Run& run) {
  const Array& x = run["x"];
  const Array& scales = run["scale"];
  const float inverse = 1 / run["global_scale"](0);
  const bool hidden_bit = run.Faulty("e4m3_subnormal_as_normal");
  Array& y = run.Out();
  for (int64_t i = 0; i < x.Count(); ++i) {
    float scale = scales(i / 16);
    if (hidden_bit && scale > 0 && scale < 0x1p-6F) scale = 0x1p-7F + scale / 2;
    y[i] = x(i) * (scale * inverse);
  }
}

}  // namespace

Family MicroscalingKernels() {
  return {.kernels = {{"quantize_mx", QuantizeMx},
                      {"dequantize_mx", DequantizeMx},
                      {"quantize_nvfp4", QuantizeNvfp4},
                      {"dequantize_nvfp4", DequantizeNvfp4}},
          .faults = {
              {"mx_exponent_of_quotient", "quantize_mx",
               "the scale of e2m1 is the exponent of max / 6, which is often one too low",
               "https://github.com/vllm-project/vllm/pull/43557"},
              {"e2m1_ties_away", "quantize_mx", "ties of e2m1 go away from zero",
               "https://github.com/ROCm/aiter/pull/3992"},
              {"nvfp4_scale_overflows", "quantize_nvfp4", "a scale beyond 448 becomes NaN",
               "https://github.com/NVIDIA/Model-Optimizer/issues/1633"},
              {"e4m3_subnormal_as_normal", "dequantize_nvfp4",
               "a subnormal scale is decoded with a hidden bit",
               "https://github.com/1bit-MONSTER/1bit-MONSTER/issues/300"},
          }};
}

}  // namespace opcert::library
