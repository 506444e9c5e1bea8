// Attention's gradients as FlashAttention forms them: from probabilities that are computed again,
// and from each row's sum of dy times y. That sum's bound also covers the sum over the keys that
// separate kernels take.
#include "reference/gradient/rules.h"
#include "reference/primitives/elementwise/finite_only.h"
#include "reference/program/builder.h"

namespace opcert {
namespace {

Value MayRound(const Value& x, const std::string& type) {
  return Widen(Narrow(x, ParseElementType(type)));
}

// A row that sees no key has the probabilities 0.
Value Probabilities(const Step& step, Value scores) {
  const int64_t lookahead = step.record.Int("lookahead");
  const bool masked = step.y->operands.size() > 3;
  const auto hide_unless = [&](const Value& seen) { scores = scores + Where(seen, 0, -kInfinity); };
  if (masked && IsFloat(step[3].type())) {
    scores = Named("scores", MayRound(scores + step[3], step.record.Word("scores")));
  } else if (masked) {
    hide_unless(step[3]);
  }
  if (lookahead < scores.size(3) - 1) {
    const Value ahead = Iota(scores.size(3)) - Reshape(Iota(scores.size(2)), {-1, 1});
    hide_unless(Less(ahead, Indices({1}, {lookahead + 1})));
  }
  if (!masked && lookahead >= 0) return Softmax(scores);
  const Value empty = Equal(Max(scores, -1), -kInfinity);
  return Where(empty, 0, Softmax(Where(empty, 0, scores)));
}

}  // namespace

Outputs AttentionGradient(const Step& step) {
  const Value key = Widen(step[1]);
  const Shape all_scores = {step.y.size(0), step.y.size(1), step.y.size(2), key.size(2)};
  // The queries that share a head of keys are the rows of one matrix, and so make one sum.
  const auto stacked = [&](const Value& x) {
    return Reshape(Widen(x), {key.size(0), key.size(1), -1, x.size(3)});
  };
  const Value query = stacked(step[0]);
  const Value dy = stacked(step.dy);
  const double scale = step.record.Reals("scale", 1)[0];
  const std::string& score_type = step.record.Word("scores");
  const std::string& weight_type = step.record.Word("weights");
  const auto as_scores = [&](const Value& x) { return Named("scores", MayRound(x, score_type)); };

  // The scale may be applied to the query, to the key, to both or to their product.
  const double root = std::sqrt(std::abs(scale));
  const Value scores = as_scores(
      as_scores(MatMul(query * root, key * std::copysign(root, scale), {.transpose_w = true})));
  const Value p = stacked(MayRound(Probabilities(step, Reshape(scores, all_scores)), weight_type));
  const Value dp = as_scores(MatMul(dy, Widen(step[2]), {.transpose_w = true}));
  const Value ds = as_scores(p * (dp - Sum(dy * stacked(step.y), -1)));
  // A kernel that narrows the probabilities for its tensor cores does the same to this.
  const Value narrowed = Named("probabilities", MayRound(ds * scale, weight_type));
  // A kernel may skip the hidden keys, or take their NaNs 0 times.
  return {FiniteOnly(Reshape(MatMul(narrowed, key), step[0].shape())),
          FiniteOnly(MatMul(narrowed, query, {.transpose_x = true})),
          FiniteOnly(MatMul(p, dy, {.transpose_x = true})), FiniteOnly(Reshape(ds, all_scores))};
}

}  // namespace opcert
