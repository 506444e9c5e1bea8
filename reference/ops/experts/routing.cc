#include "reference/ops/built_in.h"
#include "reference/primitives/selection/select_in_groups.h"
#include "reference/program/builder.h"
#include "reference/program/node.h"

namespace opcert {
namespace {

Value GroupScores(const OpArguments& in, const Value& merits) {
  const int64_t groups = in.Int("groups");
  Check(in.Int("experts") % groups == 0, "{} experts make no {} equal groups", in.Int("experts"),
        groups);
  const Value members = Reshape(merits, {in.Int("tokens"), groups, -1});
  const Value scores =
      in.Word("group_score") == "max" ? Max(members, -1) : Sum(TopK(members, -1, 2).values, -1);
  return Reshape(scores, {-1, groups});
}

}  // namespace

OpSpec RouteExpertsOp() {
  return {
      .name = "route_experts",
      .summary =
          "Each token's scores are the softmax or the sigmoid of its logits, and its merits are "
          "scores + bias. Of `groups` equal runs of experts, the `kept_groups` with the greatest "
          "merit, or with `top2` the greatest sum of two, take part. `ids` are the k experts of "
          "the "
          "greatest merit in those, in any order. `weights` are their scores, with `renormalize` "
          "over the sum of the k, times `scale`.",
      .follows = "vLLM grouped_topk",
      .inputs = {{"logits", "T[tokens, experts]"}, {"bias", "f32[experts] bias optional"}},
      .outputs = {"weights", "ids"},
      .types = {{"Out", {"s32", "s64"}}},
      .sizes = {{.name = "experts", .high = 1024}},
      .attributes = {IntAttribute("k", 1, 1, 1024),
                     WordAttribute("scoring", {"softmax", "sigmoid"}),
                     FlagAttribute("renormalize", false), RealAttribute("scale", 1, 0.25, 16),
                     IntAttribute("groups", 1, 1, 1024), IntAttribute("kept_groups", 1, 1, 1024),
                     WordAttribute("group_score", {"max", "top2"})},
      .define = [](const OpArguments& in) -> Outputs {
        const Value logits = Widen(in["logits"]);
        const Value scores =
            in.Word("scoring") == "softmax" ? Softmax(logits, -1) : Sigmoid(logits);
        const Value merits = in["bias"] ? scores + in["bias"] : scores;
        const Value ids = TopKInGroups(merits, GroupScores(in, merits), in.Int("kept_groups"),
                                       in.Int("k"), in.Type("Out"));
        const Value chosen = Gather(scores, -1, ids);
        return {(in.Int("renormalize") ? chosen / Sum(chosen, -1) : chosen) * in.Real("scale"),
                ids};
      }};
}

}  // namespace opcert
