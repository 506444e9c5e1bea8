#include <limits>

#include "backends/calibration/library/families.h"
#include "backends/calibration/library/selection/ranking.h"

namespace opcert::library {
namespace {

using Line = std::vector<float>;

Line Scores(Line line, bool softmax) {
  if (softmax) {
    ToProbabilities(line);
  } else {
    for (float& element : line) element = 1 / (1 + std::exp(-element));
  }
  return line;
}

// The experts, best first, with those of the dropped groups last.
Sizes Choices(const Run& run, Line merits) {
  const int64_t groups = run.Int("groups");
  const int64_t size = std::ssize(merits) / groups;
  const bool by_two = run.Word("group_score") == "top2" && !run.Faulty("route_groups_by_max");
  Line scores;
  for (auto first = merits.begin(); first != merits.end(); first += size) {
    const Line members(first, first + size);
    const Sizes order = Ranking(members, by_two ? 2 : 1);
    scores.push_back(members[order[0]] + (by_two ? members[order[1]] : 0));
  }
  const Sizes order = Ranking(scores, groups);
  const float mask =
      run.Faulty("route_masks_with_zero") ? 0 : -std::numeric_limits<float>::infinity();
  for (int64_t place = run.Int("kept_groups"); place < groups; ++place) {
    std::fill_n(merits.begin() + order[place] * size, size, mask);
  }
  return Ranking(merits, run.Int("k"));
}

void Route(Run& run) {
  const Array& logits = run["logits"];
  Array& weights = run.Out(0);
  const int64_t experts = run.Int("experts");
  const int64_t k = run.Int("k");
  const bool softmax = run.Word("scoring") == "softmax";
  const bool renormalizes = run.Int("renormalize") != 0;
  const bool plain = run.Int("groups") == 1;
  const bool over_tokens = run.Faulty("route_top_1_over_tokens") && k == 1;
  const float scale = run.Real("scale");
  Line sums(logits.Size(0));
  for (int64_t token = 0; token < logits.Size(0); ++token) {
    Line line(experts);
    for (int64_t e = 0; e < experts; ++e) line[e] = logits(token * experts + e);
    Line scores = Scores(line, softmax);
    Line merits = scores;
    if (run.Has("bias")) {
      const Array& bias = run["bias"];
      for (int64_t e = 0; e < experts; ++e) merits[e] += bias(e);
    }
    const Sizes ids = Choices(run, merits);
    if (run.Faulty("route_weights_keep_bias")) scores = merits;
    if (run.Faulty("route_returns_logits") && softmax && plain && !renormalizes &&
        !run.Has("bias")) {
      scores = line;
    }
    if (run.Faulty("route_softmax_at_128_8") && plain && experts == 128 && k == 8) {
      scores = Scores(line, true);
    }
    for (int64_t slot = 0; slot < k; ++slot) {
      weights[token * k + slot] = scores[ids[slot]];
      run.Out(1)[token * k + slot] = static_cast<double>(ids[slot]);
      sums[over_tokens ? 0 : token] += scores[ids[slot]];
    }
  }
  for (int64_t i = 0; i < weights.Count(); ++i) {
    weights[i] = (renormalizes ? weights(i) / sums[over_tokens ? 0 : i / k] : weights(i)) * scale;
  }
}

}  // namespace

Family RoutingKernels() {
  return {.kernels = {{"route_experts", Route}},
          .faults = {{"route_weights_keep_bias", "route_experts",
                      "the bias that steers the choice stays in the weights",
                      "https://github.com/vllm-project/vllm/pull/12002"},
                     {"route_masks_with_zero", "route_experts",
                      "dropped groups get the merit 0, which beats a negative one",
                      "https://github.com/sgl-project/sglang/pull/3705"},
                     {"route_groups_by_max", "route_experts",
                      "a group counts by its best member, and not by its best two",
                      "https://github.com/vllm-project/vllm/pull/13474"},
                     {"route_returns_logits", "route_experts",
                      "without renormalizing, the weights are the raw logits",
                      "https://github.com/sgl-project/sglang/pull/35160"},
                     {"route_softmax_at_128_8", "route_experts",
                      "for 8 of 128 experts, sigmoid routing gives softmax weights",
                      "https://github.com/MetaX-MACA/vLLM-metax/issues/270"},
                     {"route_top_1_over_tokens", "route_experts",
                      "with k=1 the weights are renormalized over the tokens",
                      "https://github.com/databricks/megablocks/pull/87"}}};
}

}  // namespace opcert::library
