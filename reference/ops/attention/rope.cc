// Rotary position embeddings.
#include "reference/ops/attention/family.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

void CheckPairs(const OpArguments& in) {
  Check(2 * in.Int("pairs") <= in.Int("d"), "{} pairs do not fit a head of {}", in.Int("pairs"),
        in.Int("d"));
}

// Turns the first pairs of x's last axis, in the type of the cosines, and keeps the rest.
Value Rotate(const OpArguments& in, const Value& cos, const Value& sin) {
  const Value x = in["x"];
  const int64_t pairs = in.Int("pairs");
  const bool interleaved = in.Int("interleaved");
  const Value a = interleaved ? Slice(x, -1, 0, 2 * pairs, 2) : Slice(x, -1, 0, pairs);
  const Value b = interleaved ? Slice(x, -1, 1, 2 * pairs, 2) : Slice(x, -1, pairs, 2 * pairs);
  Value turned =
      Concat({Narrow(a * cos - b * sin, x.type()), Narrow(a * sin + b * cos, x.type())}, -1);
  if (interleaved) {
    Shape order;
    for (int64_t i = 0; i < 2 * pairs; ++i) order.push_back(i / 2 + i % 2 * pairs);
    turned = Remap(turned, -1, order);
  }
  if (2 * pairs == x.size(-1)) return turned;
  return Concat({turned, Slice(x, -1, 2 * pairs, x.size(-1))}, -1);
}

// base^(-i / pairs). The rounded ratio of two neighbours is raised to the power i, so that a kernel
// may multiply by it over and over, as well as take each power on its own.
Value Frequencies(double base, int64_t pairs) {
  if (pairs == 1) return 1.0;
  const Value ratio = std::pow(base, -1 / static_cast<double>(pairs));
  return Concat({Constant({1}, {1}), Exp(Slice(Iota(pairs), 0, 1, pairs) * Log(ratio))}, 0);
}

OpSpec Rope() {
  return {
      .name = "rope",
      .summary =
          "Pair i of a head is (a, b) = (x[i], x[i + pairs]), or (x[2i], x[2i + 1]) if "
          "interleaved. It becomes (a * c - b * s, a * s + b * c), where c and s are element i "
          "of the token's rows of cos and sin, which positions names. Features from 2 * pairs on "
          "are copied. The products may be rounded to T.",
      .follows = "ONNX RotaryEmbedding",
      .inputs = {{"x", "T[batch, heads, tokens, d]"},
                 {"cos", "T[context, pairs] range(-1, 1)"},
                 {"sin", "T[context, pairs] range(-1, 1)"},
                 {"positions", "s64[batch, tokens] index(context)"}},
      .sizes = {{.name = "d", .low = 2}},
      .attributes = {FlagAttribute("interleaved", false)},
      .define = [](const OpArguments& in) -> Outputs {
        CheckPairs(in);
        const Value positions = Reshape(in["positions"], {in.Int("batch"), 1, -1});
        return {Rotate(in, Take(in["cos"], 0, positions), Take(in["sin"], 0, positions))};
      }};
}

OpSpec RopeFromBase() {
  return {
      .name = "rope_from_base",
      .summary =
          "rope, where pair i turns by the angle positions[t] * freq_scale * base^(-i / pairs) / "
          "freq_factors[i], and its cosine and sine are multiplied by attn_factor. All of it is "
          "computed in f32.",
      .follows = "ggml ggml_rope_ext, with ext_factor 0",
      .inputs = {{"x", "T[tokens, heads, d]"},
                 {"positions", "s32[tokens] range(0, 1048576)"},
                 {"freq_factors", "f32[pairs] range(1, 64) optional"}},
      .sizes = {{.name = "d", .low = 2}},
      .attributes = {FlagAttribute("interleaved", false), RealAttribute("base", 10000, 100, 1e8),
                     RealAttribute("freq_scale", 1, 0.001, 1),
                     RealAttribute("attn_factor", 1, 0.5, 2)},
      .define = [](const OpArguments& in) -> Outputs {
        CheckPairs(in);
        Value angle = Widen(Reshape(in["positions"], {-1, 1, 1})) * in.Real("freq_scale") *
                      Frequencies(in.Real("base"), in.Int("pairs"));
        if (in["freq_factors"]) angle = angle / in["freq_factors"];
        const double factor = in.Real("attn_factor");
        return {Rotate(in, Cos(angle) * factor, Sin(angle) * factor)};
      }};
}

}  // namespace

std::vector<OpSpec> RopeOps() { return {Rope(), RopeFromBase()}; }

}  // namespace opcert
