#include <cmath>
#include <numbers>

#include "backends/calibration/library/attention/family.h"

namespace opcert::library {
namespace {

struct Turn {
  float cos;
  float sin;
};

// Rotates one head of one token, whose output already holds a copy of it.
void Rotate(Run& run, int64_t row, const std::vector<Turn>& turns) {
  const Array& x = run["x"];
  const int64_t depth = x.Size(-1);
  const bool interleaved = run.Int("interleaved");
  const int64_t half = run.Faulty("partial_rope_by_head_size") ? depth / 2 : std::ssize(turns);
  for (int64_t i = 0; i < std::ssize(turns); ++i) {
    const int64_t a = row * depth + (interleaved ? 2 * i : i);
    const int64_t b = a + (interleaved ? 1 : half);
    run.Out()[a] = x(a) * turns[i].cos - x(b) * turns[i].sin;
    run.Out()[b] = x(a) * turns[i].sin + x(b) * turns[i].cos;
  }
}

void FromTables(Run& run) {
  const Array& x = run["x"];
  const Array& cos = run["cos"];
  const Array& sin = run["sin"];
  const int64_t tokens = x.Size(2);
  const int64_t pairs = cos.Size(1);
  const bool packs_heads = run.Faulty("packed_heads_partial_rope") && !run.Int("interleaved") &&
                           2 * pairs < x.Size(3) && x.Count(0, 3) >= 10240;
  run.Out().values = x.values;
  std::vector<Turn> turns(pairs);
  for (int64_t row = 0; row < x.Count(0, 3); ++row) {
    const int64_t batch = row / x.Count(1, 3);
    if (run.Faulty("one_token_rope_skips_batch") && tokens == 1 && batch > 0) return;
    if (packs_heads && row / tokens % x.Size(1) % 2 == 1) continue;
    const int64_t first = run["positions"].Int(batch * tokens + row % tokens) * pairs;
    for (int64_t i = 0; i < pairs; ++i) turns[i] = {cos(first + i), sin(first + i)};
    Rotate(run, row, turns);
  }
}

float Narrowed(float x, opcert_type type) {
  if (type == OPCERT_F32) return x;
  int exponent = 0;
  const float fraction = std::frexp(x, &exponent);
  const int digits = type == OPCERT_F16 ? 11 : 8;
  return std::ldexp(std::nearbyint(std::ldexp(fraction, digits)), exponent - digits);
}

// As a GPU's special function unit takes it: in whole turns, by one truncated product.
float HastilyReduced(float angle) {
  const double exact = static_cast<double>(angle) * (std::numbers::inv_pi_v<float> / 2);
  auto turns = static_cast<float>(exact);
  if (turns > exact) turns = std::nextafter(turns, 0.0F);
  return static_cast<float>(2 * std::numbers::pi * (turns - std::floor(turns)));
}

void FromBase(Run& run) {
  const Array& x = run["x"];
  const int64_t pairs = run.Int("pairs");
  const int64_t span = run.Faulty("partial_rope_by_head_size") ? x.Size(2) / 2 : pairs;
  const float ratio = std::pow(run.Real("base"), -1 / static_cast<float>(span));
  const float scale = run.Real("freq_scale");
  const float factor = run.Real("attn_factor");
  const Array* divisors = run.Has("freq_factors") ? &run["freq_factors"] : nullptr;
  run.Out().values = x.values;
  std::vector<Turn> turns(pairs);
  for (int64_t token = 0; token < x.Size(0); ++token) {
    float theta = run["positions"](token);
    for (int64_t i = 0; i < pairs; ++i) {
      float angle = scale * (theta / (divisors ? (*divisors)(i) : 1));
      if (run.Faulty("rope_angles_in_16_bits")) angle = Narrowed(angle, x.type);
      if (run.Faulty("rope_hasty_range_reduction") && angle > 4) angle = HastilyReduced(angle);
      turns[i] = {std::cos(angle) * factor, std::sin(angle) * factor};
      theta *= ratio;
    }
    for (int64_t head = 0; head < x.Size(1); ++head) Rotate(run, token * x.Size(1) + head, turns);
  }
}

}  // namespace

Family Rope() {
  return {
      .kernels = {{"rope", FromTables}, {"rope_from_base", FromBase}},
      .faults = {
          {"one_token_rope_skips_batch", "rope",
           "with one token, only the first of a batch is rotated",
           "https://github.com/ml-explore/mlx/issues/3795"},
          {"packed_heads_partial_rope", "rope",
           "from 10,240 heads of tokens on, a partial halved rotation spoils every second head",
           "https://github.com/vllm-project/vllm/pull/57681"},
          {"partial_rope_by_head_size", "rope_from_base",
           "a partial rotation takes its frequencies and its halves from the whole head",
           "https://github.com/pie-project/pie/pull/603"},
          {"rope_angles_in_16_bits", "rope_from_base", "angles are rounded to the tensor's type",
           "https://github.com/EleutherAI/gpt-neox/issues/1003"},
          {"rope_hasty_range_reduction", "rope_from_base",
           "undeclared fast sines and cosines lose accuracy as the position grows",
           "https://github.com/lablup/mlxcel/pull/1055"},
      }};
}

}  // namespace opcert::library
