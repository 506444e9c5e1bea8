// The last step of attention whose keys were split: over threads, devices or shared prefixes.
#include "reference/ops/attention/family.h"
#include "reference/primitives/attention/span_attention.h"
#include "reference/program/builder.h"

namespace opcert {

OpSpec MergeStatesOp() {
  return {
      .name = "merge_states",
      .summary =
          "lse = ln sum exp(part_lse) and y = sum exp(part_lse - lse) * part_y, over the parts. "
          "An empty part has -infinity for its part_lse. If all are empty, y is zeros and lse is "
          "-infinity.",
      .follows = "FlashInfer merge_states, with natural logarithms as in vLLM merge_attn_states",
      .inputs = {{"part_y", "T[tokens, parts, heads, d]"},
                 {"part_lse", "f32[tokens, parts, heads]"}},
      .outputs = {"y", "lse"},
      .define = [](const OpArguments& in) -> Outputs {
        const int64_t tokens = in.Int("tokens");
        const int64_t heads = in.Int("heads");
        const int64_t parts = in.Int("parts");
        // This is attention whose scores are all bias.
        const auto [y, lse] =
            SpanAttention(Broadcast(0.0, {tokens, heads, 1, 1}),
                          Broadcast(0.0, {tokens, heads, parts, 1}), Transpose(in["part_y"], 1, 2),
                          {.first = 0.0,
                           .length = Indices({1}, {parts}),
                           .position = 0.0,
                           .bias = Reshape(Transpose(in["part_lse"]), {tokens, heads, 1, parts})});
        return {Narrow(Reshape(y, {tokens, heads, -1}), in.Type("T")),
                Reshape(lse, {tokens, heads})};
      }};
}

}  // namespace opcert
