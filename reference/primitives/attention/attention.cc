#include "reference/primitives/attention/attention.h"

#include "reference/bounds/attention_rule.h"
#include "reference/bounds/coherence.h"
#include "reference/primitives/attention/heads.h"
#include "reference/primitives/attention/precise_rows.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"
#include "reference/program/region.h"

namespace opcert {
namespace {

constexpr size_t kMask = kValue + 1;

// Queries are numbered through batch, head and position.
class AttentionNode : public Primitive<AttentionNode> {
 public:
  AttentionNode(Outputs of, double scale, int64_t lookahead, AttentionRoundings roundings = {})
      : scale_(scale), lookahead_(lookahead), roundings_(roundings) {
    operands = std::move(of);
    const Shape& q = operands[kQuery].shape();
    const Shape& k = operands[kKey].shape();
    const Shape& v = operands[kValue].shape();
    CheckHeads(q, k, v);
    Check(std::isfinite(scale), "attention's scale must be finite");
    Check(IsFloat(roundings.scores) && IsFloat(roundings.weights) && roundings.before_mask >= 0,
          "attention rounds to float types, and no fewer than 0 times");
    shape = {q[0], q[1], q[2], v[3]};
    if (IsFloat(operands[kQuery].type())) type = operands[kQuery].type();
    keys_ = k[2];
    depth_ = q[3];
    sharing_ = q[1] / k[1];
    if (!HasMask()) return;
    const Shape scores = {q[0], q[1], q[2], keys_};
    Check(BroadcastShape(operands[kMask].shape(), scores) == scores,
          "attention's mask does not broadcast to its scores");
    mask_strides_ = BroadcastStrides(operands[kMask].shape(), scores);
  }

  Record Save() const override {
    return {"attention",
            {{"scale", std::vector{scale_}},
             {"lookahead", lookahead_},
             {"scores", std::string(Name(roundings_.scores))},
             {"score_roundings", roundings_.before_mask},
             {"weights", std::string(Name(roundings_.weights))}}};
  }
  int64_t Work() const override { return Product({Queries(), keys_, depth_ + shape[3] + 8}); }
  int64_t Reduction() const override { return keys_; }
  std::string_view Rule() const override { return "attention"; }
  int64_t ErrorGroup(int64_t index) const override { return index / shape[3]; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::ranges::fill(out, T(0));
    std::vector<T> weights;
    for (int64_t query = 0; query < Queries(); ++query) {
      if (!Weigh(in, query, weights)) continue;
      AddRows(Terms::kProducts, std::span<const T>(weights),
              &in[kValue][FirstKey(query) * shape[3]], out.subspan(query * shape[3], shape[3]));
    }
  }

  Errors Bound(Frame& frame) const override {
    Arguments<double> in = {.inputs = frame.inputs};
    for (const Value& operand : operands) in.operands.push_back(frame.Values(operand));
    const Coherences of_scores(frame, this, 'q', Queries(), depth_, [&](int64_t query) {
      std::vector<double> terms(depth_);
      for (int64_t d = 0; d < depth_; ++d) {
        terms[d] = in[kQuery][query * depth_ + d] * in[kKey][FirstKey(query) * depth_ + d];
      }
      return terms;
    });
    const Coherences of_sums(frame, this, 'w', Queries(), keys_, [&](int64_t query) {
      std::vector<double> weights;
      if (!Weigh(in, query, weights)) weights.clear();
      return weights;
    });
    const Errors mask = HasMask() ? frame.Received(operands[kMask]) : Errors();
    const std::span<const double> y = frame.Values(this);
    AttentionRule rule(
        frame, *this,
        {.scale = scale_, .adds_mask = HasMask() && AddsMask(), .roundings = roundings_});
    Errors errors(y.size());
    std::vector<double> biases;
    std::vector<Spread> bias_errors;
    for (int64_t query = 0; query < Queries(); ++query) {
      Biases(in, query, biases);
      bias_errors.resize(mask.AllExact() ? 0 : biases.size());
      bool in_doubt = false;
      for (size_t j = 0; j < bias_errors.size(); ++j) {
        const int64_t at = MaskIndex(query, static_cast<int64_t>(j));
        bias_errors[j] = mask[at].About(in[kMask][at]);
        in_doubt = in_doubt || mask[at].HasNoBound() || (!AddsMask() && bias_errors[j].radius > 0);
      }
      Error* row = &errors[query * shape[3]];
      if (in_doubt) {
        std::fill_n(row, shape[3], Error::Anything());
        continue;
      }
      rule.Bound({.query = query,
                  .first_key = FirstKey(query),
                  .biases = biases,
                  .bias_errors = bias_errors,
                  .score_coherence = of_scores[query],
                  .sum_coherence = of_sums[query]},
                 y.subspan(query * shape[3], shape[3]), row);
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const int64_t first_group = box.start[1] / sharing_;
    const int64_t groups = (box.start[1] + box.shape[1] - 1) / sharing_ - first_group + 1;
    const Box rows = groups == 1 ? box : box.Along(1, first_group * sharing_, groups * sharing_);
    const Box values = box.Along(1, first_group, groups).Along(2, 0, keys_);
    Outputs parts = {slicer(operands[kQuery], rows.Along(3, 0, depth_)),
                     slicer(operands[kKey], values.Along(3, 0, depth_)),
                     slicer(operands[kValue], values)};
    if (HasMask()) {
      const Value& mask = operands[kMask];
      parts.push_back(slicer(mask, rows.Along(3, 0, keys_).Unbroadcast(mask.shape())));
    }
    const int64_t first = box.start[1] - rows.start[1];
    return Slice(Apply<AttentionNode>(parts, scale_, lookahead_ + box.start[2], roundings_), 1,
                 first, first + box.shape[1]);
  }

 private:
  bool HasMask() const { return operands.size() > kMask; }
  bool AddsMask() const { return IsFloat(operands[kMask].type()); }
  int64_t Queries() const { return Product({shape[0], shape[1], shape[2]}); }
  int64_t FirstKey(int64_t query) const { return query / shape[2] / sharing_ * keys_; }
  int64_t MaskIndex(int64_t query, int64_t key) const {
    const int64_t head = query / shape[2];
    return head / shape[1] * mask_strides_[0] + head % shape[1] * mask_strides_[1] +
           query % shape[2] * mask_strides_[2] + key * mask_strides_[3];
  }

  // What is added to the score of each key that the query's position lets it see.
  template <class T>
  void Biases(const Arguments<T>& in, int64_t query, std::vector<T>& biases) const {
    biases.assign(std::clamp<int64_t>(query % shape[2] + lookahead_ + 1, 0, keys_), T(0));
    if (!HasMask()) return;
    const T* mask = &in[kMask][MaskIndex(query, 0)];
    const bool adds = AddsMask();
    for (T& bias : biases) {
      bias = adds ? *mask : *mask == T(0) ? T(-kInfinity) : T(0);
      mask += mask_strides_[3];
    }
  }

  // Returns false if every key is hidden.
  template <class T>
  bool Weigh(const Arguments<T>& in, int64_t query, std::vector<T>& weights) const {
    const T hidden = -kInfinity;
    Biases(in, query, weights);
    if (std::ranges::all_of(weights, [&](const T& bias) { return bias == hidden; })) return false;
    std::vector<T> dots(weights.size());
    DotRows(Terms::kProducts, in[kQuery].subspan(query * depth_, depth_),
            &in[kKey][FirstKey(query) * depth_], std::span<T>(dots));
    for (size_t j = 0; j < dots.size(); ++j) {
      if (!(weights[j] == hidden)) weights[j] += dots[j] * scale_;
    }
    ToWeights<T>(weights);
    return true;
  }

  double scale_;
  int64_t lookahead_;
  AttentionRoundings roundings_;
  int64_t keys_ = 0;
  int64_t depth_ = 0;
  int64_t sharing_ = 0;  // Heads of queries for each head of keys.
  Shape mask_strides_;
};

}  // namespace

Value Attention(const Value& query, const Value& key, const Value& value,
                const AttentionOptions& options) {
  Outputs operands = {query, key, value};
  if (options.mask) operands.push_back(options.mask);
  return Apply<AttentionNode>(operands, options.scale, options.lookahead.value_or(key.size(-2)));
}

std::vector<Loader> AttentionLoaders() {
  return {{"attention", 3, 4, [](const Record& r, const Outputs& in) {
             const AttentionRoundings roundings = {ParseElementType(r.Word("scores")),
                                                   r.Int("score_roundings"),
                                                   ParseElementType(r.Word("weights"))};
             return Apply<AttentionNode>(in, r.Reals("scale", 1)[0], r.Int("lookahead"), roundings);
           }}};
}

}  // namespace opcert
