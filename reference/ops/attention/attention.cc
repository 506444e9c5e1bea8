#include "reference/rules/attention.h"

#include <functional>

#include "reference/input_error.h"
#include "reference/op/op.h"
#include "reference/rules/softmax_weights.h"

namespace opcert {
namespace {

double Scale(const Params& params) {
  const auto depth = static_cast<double>(std::max<int64_t>(1, params.Ints("x")[3]));
  return RoundNearest(params.Has("scale") ? params.Real("scale") : 1 / std::sqrt(depth), kF32);
}

Signature Describe(const Params& params) {
  Signature signature;
  const Shape& x = signature.RequireShape(params, "x", 4, 4);
  const auto size = [&](std::string_view key, int64_t fallback) {
    if (!params.Has(key)) return fallback;
    signature.RequirePositive(params, key);
    return params.Int(key);
  };
  const int64_t keys = size("keys", x[2]);
  const int64_t kv_heads = size("kv_heads", x[1]);
  const int64_t vdim = size("vdim", x[3]);
  signature.Require(kv_heads < 1 || x[1] % kv_heads == 0, "kv_heads={} does not divide {} heads",
                    kv_heads, x[1]);
  if (!std::isfinite(Scale(params))) throw InputError("scale is too large for f32");
  const ElementType type = params.Type();
  signature.inputs = {{"x", type, x},
                      {"key", type, {x[0], kv_heads, keys, x[3]}},
                      {"value", type, {x[0], kv_heads, keys, vdim}}};
  const std::string_view axes = params.Word("mask_shape");
  if (params.Word("mask") != "none") {
    signature.inputs.push_back({"mask",
                                params.Word("mask") == "bool" ? ElementType::kBool : type,
                                {axes == "queries" ? 1 : x[0], axes == "heads" ? x[1] : 1,
                                 axes == "keys" ? 1 : x[2], keys}});
  } else if (axes != "queries") {
    throw InputError("mask_shape needs mask=bool or mask=add");
  }
  signature.outputs.push_back({"y", type, {x[0], x[1], x[2], vdim}});
  signature.attributes = {{"scale", Scale(params)}, {"causal", params["causal"]}};
  signature.axes = {"batch", "head", "query", "feature"};
  signature.reduction = keys;
  signature.work = Product({x[0], x[1], x[2], keys, x[3] + vdim + 8});
  return signature;
}

// Queries are numbered through batch, head and position.
class Oracle : public Expectation {
 public:
  Oracle(const Params& params, const Signature& /*signature*/, const Inputs& inputs)
      : x_(inputs["x"]),
        key_(inputs["key"]),
        value_(inputs["value"]),
        mask_(inputs.Find("mask")),
        scale_(Scale(params)),
        length_(x_.shape[2]),
        keys_(key_.shape[2]),
        depth_(x_.shape[3]),
        width_(value_.shape[3]),
        lookahead_(params.Word("causal") == "none"       ? keys_
                   : params.Word("causal") == "top_left" ? 0
                                                         : keys_ - length_) {
    for (int64_t query = 0; query < std::ssize(x_.values) / depth_; ++query) {
      const std::vector<double> output = Attend<double>(query);
      values_[0].insert(values_[0].end(), output.begin(), output.end());
    }
  }

  double PreciseValue(size_t /*output*/, int64_t index) const override {
    return static_cast<double>(Attend<Precise>(index / width_)[index % width_]);
  }

  std::vector<Tolerance> Allow(const Declarations& declared) const override {
    const Arithmetic arithmetic(declared, x_, x_.type);
    AttentionFacts facts = {depth_, scale_, 0, LargestMagnitude(key_.values),
                            LargestMagnitude(value_.values)};
    std::vector<Tolerance> tolerances(1, {.rule = "attention"});
    std::vector<Interval>& allowed = tolerances[0].allowed;
    for (int64_t query = 0; query < std::ssize(x_.values) / depth_; ++query) {
      const auto expected = std::span(values_[0]).subspan(query * width_, width_);
      facts.largest_query = LargestMagnitude(std::span(x_.values).subspan(query * depth_, depth_));
      if (std::isfinite(facts.largest_query + facts.largest_key + facts.largest_value) &&
          !HiddenScoreMayOverflow(query, facts, arithmetic)) {
        AllowAttentionRow(declared, arithmetic, facts, Row(query),
                          std::span(value_.values).subspan(FirstKey(query) * width_), expected,
                          allowed);
      } else {
        // Whether a masked product is formed at all decides what such an input gives.
        allowed.insert(allowed.end(), width_, Interval::Anything());
      }
    }
    return tolerances;
  }

 private:
  int64_t FirstKey(int64_t query) const {
    return query / length_ / (x_.shape[1] / key_.shape[1]) * keys_;
  }

  // An additive mask meets the scores of the keys that it hides, and infinity less infinity is NaN.
  bool HiddenScoreMayOverflow(int64_t query, const AttentionFacts& facts,
                              const Arithmetic& arithmetic) const {
    const double gain = std::max(1.0, std::abs(scale_));
    const double most =
        gain * facts.largest_query * facts.largest_key * static_cast<double>(depth_);
    if (!mask_ || mask_->type == ElementType::kBool || !arithmetic.MayOverflow(most)) return false;
    const std::vector<double> biases = Biases(query);
    for (int64_t j = 0; j < keys_; ++j) {
      if (biases[j] != -kInfinity) continue;
      double magnitude = 0;
      for (int64_t d = 0; d < depth_; ++d) {
        magnitude += std::abs(x_.values[query * depth_ + d] *
                              key_.values[(FirstKey(query) + j) * depth_ + d]);
      }
      if (arithmetic.MayOverflow(gain * magnitude)) return true;
    }
    return false;
  }

  // What is added to each score: -infinity hides a key.
  std::vector<double> Biases(int64_t query) const {
    const int64_t position = query % length_;
    const int64_t visible = std::clamp<int64_t>(position + lookahead_ + 1, 0, keys_);
    std::vector<double> biases(keys_, -kInfinity);
    std::fill_n(biases.begin(), visible, 0);
    if (!mask_) return biases;
    const Shape& shape = mask_->shape;
    const int64_t batch = query / length_ / x_.shape[1] % shape[0];
    const int64_t head = query / length_ % shape[1];
    const double* row =
        &mask_->values[((batch * shape[1] + head) * shape[2] + position % shape[2]) * keys_];
    for (int64_t j = 0; j < visible; ++j) {
      biases[j] = mask_->type != ElementType::kBool ? row[j] : row[j] != 0 ? 0 : -kInfinity;
    }
    return biases;
  }

  // Empty if every key is hidden. `term` makes one term of a dot product.
  template <class T, class Term>
  std::vector<T> Scores(int64_t query, const std::vector<double>& biases, Term term) const {
    if (std::count(biases.begin(), biases.end(), -kInfinity) == keys_) return {};
    const double* q = &x_.values[query * depth_];
    const double* k = &key_.values[FirstKey(query) * depth_];
    std::vector<T> scores(keys_, -kInfinity);
    for (int64_t j = 0; j < keys_; ++j) {
      if (biases[j] == -kInfinity) continue;
      T dot = 0;
      for (int64_t d = 0; d < depth_; ++d) dot += term(T(q[d]) * T(k[j * depth_ + d]));
      scores[j] = term(T(scale_)) * dot + term(T(biases[j]));
    }
    return scores;
  }

  template <class T>
  std::vector<T> Attend(int64_t query) const {
    const std::vector<T> weights = Softmax(Scores<T>(query, Biases(query), std::identity()));
    const double* v = &value_.values[FirstKey(query) * width_];
    std::vector<T> output(width_, 0);
    for (size_t j = 0; j < weights.size(); ++j) {
      for (int64_t i = 0; i < width_; ++i) output[i] += weights[j] * T(v[j * width_ + i]);
    }
    return output;
  }

  AttentionRow Row(int64_t query) const {
    const std::vector<double> biases = Biases(query);
    AttentionRow row = {Scores<double>(query, biases, std::identity()),
                        Scores<double>(query, biases, [](double t) { return std::abs(t); })};
    row.weights = Softmax(row.scores);
    return row;
  }

  const Tensor& x_;
  const Tensor& key_;
  const Tensor& value_;
  const Tensor* mask_;
  double scale_;
  int64_t length_, keys_, depth_, width_;
  int64_t lookahead_;  // Query i sees the keys up to i plus this.
};

}  // namespace

Op AttentionOp() {
  Key keys = OptionalKey("keys", Key::Kind::kInt);
  keys.resizable = true;
  return {"attention",
          {FloatTypeKey(), ShapeKey("x"), keys, OptionalKey("kv_heads", Key::Kind::kInt),
           OptionalKey("vdim", Key::Kind::kInt), OptionalKey("scale", Key::Kind::kReal),
           WordKey("causal", {"none", "top_left", "bottom_right"}),
           WordKey("mask", {"none", "bool", "add"}),
           WordKey("mask_shape", {"queries", "keys", "batch", "heads"})},
          Describe,
          Expect<Oracle>};
}

}  // namespace opcert
