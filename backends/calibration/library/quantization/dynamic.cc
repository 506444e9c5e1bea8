#include <algorithm>

#include "backends/calibration/library/quantization/codes.h"

namespace opcert::library {
namespace {

// Matrices of m by n elements, cut into tiles.
struct Tiles {
  int64_t Of(int64_t index) const {
    const int64_t row = index / n;
    const int64_t band = row / m * ((m + rows - 1) / rows) + row % m / rows;
    return band * ((n + columns - 1) / columns) + index % n / columns;
  }

  int64_t m, n, rows, columns;
};

Tiles RowsOf(int64_t length) { return {1, length, 1, length}; }

Tiles BlocksOf(const Run& run) {
  return {run.Int("m"), run.Int("n"), run.Int("block_rows"), run.Int("block")};
}

float Code(const Run& run, float steps, float top, opcert_type type) {
  steps = std::clamp(steps, -top, top);
  if (type == OPCERT_S8) {
    if (std::isnan(steps)) return 0;
    return run.Faulty("int8_store_truncates") ? std::trunc(steps) : std::nearbyint(steps);
  }
  const bool early = run.Faulty("fp8_top_binade_saturates") && type == OPCERT_E4M3FN;
  return early && std::abs(steps) >= 256 ? std::copysign(top, steps) : steps;
}

void Quantize(Run& run, const Tiles& tiles, bool powers) {
  run.Declare("subnormals", "preserve");
  const Array& x = run["x"];
  Array& y = run.Out(0);
  Array& scale = run.Out(1);
  const bool halved = run.Faulty("fp8_top_of_other_device") && y.type == OPCERT_E4M3FN;
  const float top = run.Int("reduced_range") != 0 || halved ? 224 : TopOf(y.type);
  // 32 lanes of 16 bytes.
  const int64_t reach =
      run.Faulty("group_beyond_subgroup") ? 4096 / opcert_type_bits(x.type) : tiles.columns;
  for (int64_t i = 0; i < x.Count(); ++i) {
    const int64_t tile = tiles.Of(i);
    if (i % tiles.n % tiles.columns < reach) scale[tile] = Larger(scale(tile), x(i));
  }
  const float upper = run.Has("upper") ? run["upper"](0) : INFINITY;
  const float floor = run.Faulty("zero_block_nan") ? 0 : 1e-10F;
  std::vector<float> inverses(scale.Count());
  for (int64_t tile = 0; tile < scale.Count(); ++tile) {
    const float ratio = std::max(std::min(scale(tile), upper), floor) / top;
    scale[tile] = powers ? PowerAbove(ratio) : ratio;
    inverses[tile] = 1 / (run.Faulty("power_scale_not_requantized") ? ratio : scale(tile));
  }
  for (int64_t i = 0; i < x.Count(); ++i) {
    y[i] = Code(run, x(i) * inverses[tiles.Of(i)], top, y.type);
  }
}

void Dequantize(Run& run, const Tiles& tiles) {
  const Array& x = run["x"];
  const Array& scale = run["scale"];
  Array& y = run.Out();
  for (int64_t i = 0; i < x.Count(); ++i) y[i] = x(i) * scale(tiles.Of(i));
}

}  // namespace

Family DynamicQuantizers() {
  return {
      .kernels = {{"quantize_per_tensor",
                   [](Run& run) { Quantize(run, RowsOf(run["x"].Count()), false); }},
                  {"quantize_per_token",
                   [](Run& run) { Quantize(run, RowsOf(run.Int("n")), false); }},
                  {"quantize_per_block",
                   [](Run& run) { Quantize(run, BlocksOf(run), run.Int("power_of_two") != 0); }},
                  {"dequantize_per_token", [](Run& run) { Dequantize(run, RowsOf(run.Int("n"))); }},
                  {"dequantize_per_block", [](Run& run) { Dequantize(run, BlocksOf(run)); }}},
      .faults = {
          {"zero_block_nan", "quantize_per_block", "a block of zeros gives 0 / 0",
           "https://github.com/huggingface/kernels-community/issues/681"},
          {"int8_store_truncates", "quantize_per_token", "the store to int8 cuts toward zero",
           "https://github.com/vllm-project/vllm/pull/45361"},
          {"fp8_top_of_other_device", "quantize_per_block",
           "e4m3fn is scaled to 224, as e4m3fnuz is",
           "https://github.com/sgl-project/sglang/pull/30900"},
          {"fp8_top_binade_saturates", "quantize_per_block",
           "every e4m3fn value from 256 up becomes 448",
           "https://github.com/sgl-project/sglang/pull/40581"},
          {"group_beyond_subgroup", "quantize_per_block",
           "the maximum of a block covers only 32 lanes of 16 bytes",
           "https://github.com/vllm-project/vllm-xpu-kernels/pull/521"},
          {"power_scale_not_requantized", "quantize_per_block",
           "the scale is rounded up to a power of two after the elements were divided by it",
           "https://github.com/huggingface/transformers/issues/47030"},
      }};
}

}  // namespace opcert::library
