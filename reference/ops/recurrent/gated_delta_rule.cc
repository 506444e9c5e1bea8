// The linear attention of Gated DeltaNet and Qwen3-Next.
#include <cmath>

#include "reference/primitives/recurrent/delta_rule.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"
#include "reference/spec/op_spec.h"

namespace opcert {
namespace {

Outputs DefineDeltaRule(const OpArguments& in) {
  const int64_t batch = in.Int("batch");
  const int64_t length = in.Int("length");
  const int64_t heads = in.Int("heads");
  const int64_t each = in.Int("value_heads") / heads;
  const int64_t depth = in.Int("depth");
  Check(each * heads == in.Int("value_heads"), "value_heads must be a multiple of {} heads", heads);
  // Everything becomes [batch, key head, value head of it, step, element].
  const auto by_head = [&](const Value& x, int64_t own) {
    const Value split = Permute(Reshape(x, {batch, length, heads, own, -1}), {0, 2, 3, 1, 4});
    return Broadcast(split, {batch, heads, each, length, split.size(-1)});
  };
  const auto unit = [&](const Value& x) {
    return in.Int("l2norm") ? Named("normalized", x * Rsqrt(Sum(Square(x), -1) + 1e-6)) : x;
  };
  const double scale = in.Real("scale") != 0 ? in.Real("scale") : 1 / std::sqrt(depth);
  const auto [y, state] = DeltaRule(
      {.queries = by_head(unit(Widen(in["q"])) * scale, 1),
       .keys = by_head(unit(Widen(in["k"])), 1),
       .values = by_head(in["v"], each),
       .log_decays = by_head(in["g"], each),
       .rates = by_head(in["beta"], each),
       .initial = in["state"] ? Reshape(in["state"], {batch, heads, each, depth, -1}) : Value()});
  return {Narrow(Reshape(Permute(y, {0, 3, 1, 2, 4}), in["v"].shape()), in.Type("T")),
          Reshape(state, {batch, heads * each, depth, -1})};
}

}  // namespace

OpSpec GatedDeltaRuleOp() {
  return {.name = "gated_delta_rule",
          .summary =
              "Each value head's S starts as state, or zeros. At each step S = exp(g) * S, then "
              "S[i, j] += k[i] * beta * (v - k S)[j], and y = scale * q S; new_state is the last "
              "S, in f32. With l2norm, q and k are first divided by sqrt(their sum of squares + "
              "1e-6). A scale of 0 means 1 / sqrt(depth), and neighbouring value heads share a "
              "head of q and k.",
          .follows = "flash-linear-attention fused_recurrent_gated_delta_rule",
          .inputs = {{"q", "T[batch, length, heads, depth]"},
                     {"k", "T[batch, length, heads, depth]"},
                     {"v", "T[batch, length, value_heads, width]"},
                     {"g", "f32[batch, length, value_heads] range(-128, 0)"},
                     {"beta", "T[batch, length, value_heads] probability"},
                     {"state", "f32[batch, value_heads, depth, width] optional"}},
          .outputs = {"y", "new_state"},
          .sizes = {{.name = "depth", .high = 512}},
          .attributes = {RealAttribute("scale", 0, 0, 16), FlagAttribute("l2norm", false)},
          .define = DefineDeltaRule};
}

}  // namespace opcert
