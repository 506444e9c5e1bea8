#include "reference/primitives/attention/span_attention.h"

#include "reference/bounds/attention_rule.h"
#include "reference/bounds/coherence.h"
#include "reference/primitives/attention/heads.h"
#include "reference/primitives/attention/precise_rows.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"

namespace opcert {
namespace {

enum Role : uint8_t {
  kFirst = kValue + 1,
  kLength,
  kPosition,
  kKeyScale,
  kValueScale,
  kSlope,
  kSink,
  kBias,
  kRoles
};

struct Settings {
  double scale;
  double cap;
  int64_t before;
  int64_t after;
  int64_t longest;
};

// The keys that one query sees.
struct Span {
  int64_t head;   // The first row of its head of keys.
  int64_t first;  // Counted from there.
  int64_t count;
  int64_t distance;  // From the first of them to the query.
};

// Queries are numbered through batch, head and position. Each one's log-sum-exp follows its output,
// so that both come from one pass.
class SpanAttentionNode : public Primitive<SpanAttentionNode> {
 public:
  SpanAttentionNode(Outputs of, const Settings& settings) : settings_(settings) {
    operands = std::move(of);
    const Shape& q = operands[kQuery].shape();
    const Shape& k = operands[kKey].shape();
    const Shape& v = operands[kValue].shape();
    CheckHeads(q, k, v);
    Check(std::isfinite(settings.scale) && std::isfinite(settings.cap) && settings.cap >= 0,
          "attention's scale must be finite, and so must its cap, which is not negative");
    Check(settings.longest >= 1 && std::max(settings.before, settings.after) <= INT32_MAX,
          "attention's longest sequence needs a key, and its window must fit 32 bits");
    keys_ = k[2];
    depth_ = q[3];
    width_ = v[3];
    sharing_ = q[1] / k[1];
    shape = {q[0], q[1], q[2], width_ + 1};
    for (size_t role = kFirst; role < kRoles; ++role) {
      const Shape each = {q[0], q[1], q[2], role == kBias ? keys_ : 1};
      Check(BroadcastShape(operands[role].shape(), each) == each,
            "attention's operand {} does not broadcast to its queries", role);
      strides_[role] = BroadcastStrides(operands[role].shape(), each);
    }
  }

  Record Save() const override {
    return {"span_attention",
            {{"scale", std::vector{settings_.scale}},
             {"cap", std::vector{settings_.cap}},
             {"before", settings_.before},
             {"after", settings_.after},
             {"longest", settings_.longest}}};
  }
  int64_t Work() const override { return Product({Queries(), Reduction(), depth_ + width_ + 8}); }
  int64_t Reduction() const override {
    const bool windowed = settings_.before >= 0 && settings_.after >= 0;
    return std::min(
        {keys_, settings_.longest, windowed ? settings_.before + settings_.after + 1 : keys_});
  }
  std::string_view Rule() const override { return "attention"; }
  int64_t ErrorGroup(int64_t index) const override { return index / shape[3]; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    std::ranges::fill(out, T(0));
    std::vector<T> weights;
    for (int64_t query = 0; query < Queries(); ++query) {
      const Span span = SpanOf(in, query);
      const std::span<T> y = out.subspan(query * shape[3], width_);
      out[query * shape[3] + width_] = Weigh(in, query, span, weights);
      if (weights.empty()) continue;
      AddRows(Terms::kProducts, std::span<const T>(weights).first(span.count),
              &in[kValue][(span.head + span.first) * width_], y);
      for (T& element : y) element = element * in[kValueScale][At(kValueScale, query)];
    }
  }

  Errors Bound(Frame& frame) const override {
    Arguments<double> in = {.inputs = frame.inputs};
    for (const Value& operand : operands) in.operands.push_back(frame.Values(operand));
    const Coherences of_scores(frame, this, 'q', Queries(), depth_, [&](int64_t query) {
      const Span span = SpanOf(in, query);
      std::vector<double> terms(depth_);
      for (int64_t d = 0; d < depth_; ++d) {
        terms[d] = in[kQuery][query * depth_ + d] * in[kKey][(span.head + span.first) * depth_ + d];
      }
      return terms;
    });
    const Coherences of_sums(frame, this, 'w', Queries(), Reduction(), [&](int64_t query) {
      std::vector<double> weights;
      Weigh(in, query, SpanOf(in, query), weights);
      return weights;
    });
    std::array<Errors, kRoles> received;
    for (size_t role = kFirst; role < kRoles; ++role) {
      received[role] = frame.Received(operands[role]);
    }
    const auto error_of = [&](size_t role, int64_t at) {
      return received[role].At(at, in[role][at]).About(in[role][at]);
    };
    const std::span<const double> y = frame.Values(this);
    AttentionRule rule(frame, *this,
                       {.scale = settings_.scale, .cap = settings_.cap, .online = true});
    Errors errors(y.size());
    std::vector<double> biases;
    std::vector<Spread> bias_errors;
    for (int64_t query = 0; query < Queries(); ++query) {
      const Span span = SpanOf(in, query);
      if (query % (sharing_ * shape[2]) == 0) rule.KeepToHead(span.head);
      const auto own = [&](Role role) { return in[role][At(role, query)]; };
      Biases(in, query, span, biases);
      Error* row = &errors[query * shape[3]];
      if (const auto whole = WholeRow(frame, in, received, query, biases)) {
        std::fill_n(row, shape[3], *whole);
        continue;
      }
      // A kernel may count distances from either end of the sequence, and so shift all scores.
      const double farthest = own(kLength) + std::abs(own(kPosition));
      const Spread of_slope = frame.arithmetic.Operations(std::abs(own(kSlope)) * farthest, 6) +
                              error_of(kSlope, At(kSlope, query)) * farthest;
      bias_errors.assign(own(kSlope) == 0 && received[kBias].AllExact() ? 0 : span.count, of_slope);
      for (int64_t j = 0; j < span.count && !received[kBias].AllExact(); ++j) {
        bias_errors[j] += error_of(kBias, At(kBias, query, span.first + j));
      }
      row[width_] = Error::Exact(y[query * shape[3] + width_]);
      rule.Bound({.query = query,
                  .first_key = span.head + span.first,
                  .biases = biases,
                  .bias_errors = bias_errors,
                  .score_coherence = of_scores[query],
                  .sum_coherence = of_sums[query],
                  .sink = own(kSink),
                  .sink_error = error_of(kSink, At(kSink, query)),
                  .key_scale = own(kKeyScale),
                  .value_scale = own(kValueScale)},
                 y.subspan(query * shape[3], width_), row, row + width_);
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const int64_t first_group = box.start[1] / sharing_;
    const int64_t groups = (box.start[1] + box.shape[1] - 1) / sharing_ - first_group + 1;
    const Box rows = groups == 1 ? box : box.Along(1, first_group * sharing_, groups * sharing_);
    const Box keys = box.Along(1, first_group, groups).Along(2, 0, keys_);
    // The log-sum-exp alone needs no values, but there is always one column of them.
    const int64_t column = std::min(box.start[3], width_ - 1);
    const int64_t columns = std::min(box.start[3] + box.shape[3], width_) - column;
    Outputs parts = {slicer(operands[kQuery], rows.Along(3, 0, depth_)),
                     slicer(operands[kKey], keys.Along(3, 0, depth_)),
                     slicer(operands[kValue], keys.Along(3, column, columns))};
    for (size_t role = kFirst; role < kRoles; ++role) {
      const Value& operand = operands[role];
      parts.push_back(slicer(operand, rows.Along(3, 0, keys_).Unbroadcast(operand.shape())));
    }
    return Crop(Apply<SpanAttentionNode>(parts, settings_),
                {{0, box.start[1] - rows.start[1], 0, box.start[3] - column}, box.shape});
  }

 private:
  int64_t Queries() const { return Product({shape[0], shape[1], shape[2]}); }
  int64_t At(size_t role, int64_t query, int64_t key = 0) const {
    const Shape& strides = strides_[role];
    const int64_t head = query / shape[2];
    return head / shape[1] * strides[0] + head % shape[1] * strides[1] +
           query % shape[2] * strides[2] + key * strides[3];
  }

  template <class T>
  Span SpanOf(const Arguments<T>& in, int64_t query) const {
    const auto whole = [&](Role role) {
      const auto number = static_cast<double>(in[role][At(role, query)]);
      Check(number == std::floor(number) && std::abs(number) <= INT32_MAX,
            "{} is no place among attention's keys", number);
      return static_cast<int64_t>(number);
    };
    const int64_t first = whole(kFirst);
    const int64_t length = whole(kLength);
    const int64_t position = whole(kPosition);
    Check(first >= 0 && length >= 0 && first + length <= keys_ && length <= settings_.longest,
          "a sequence of {} keys from {} on does not fit {} keys", length, first,
          std::min(keys_, first + settings_.longest));
    const int64_t begin =
        settings_.before < 0 ? 0 : std::max<int64_t>(0, position - settings_.before);
    const int64_t end =
        settings_.after < 0 ? length : std::min(length, position + settings_.after + 1);
    const int64_t head = query / shape[2] / sharing_ * keys_;
    if (end <= begin) return {head, 0, 0, 0};
    return {head, first + begin, end - begin, position - begin};
  }

  template <class T>
  void Biases(const Arguments<T>& in, int64_t query, const Span& span,
              std::vector<T>& biases) const {
    const T& slope = in[kSlope][At(kSlope, query)];
    const T* given = &in[kBias][At(kBias, query, span.first)];
    biases.resize(span.count);
    for (int64_t j = 0; j < span.count; ++j) {
      biases[j] =
          given[j * strides_[kBias][3]] - slope * static_cast<double>(std::abs(span.distance - j));
    }
  }

  // Returns the log-sum-exp. The weights end with the sink's, and there are none without a score.
  template <class T>
  T Weigh(const Arguments<T>& in, int64_t query, const Span& span, std::vector<T>& weights) const {
    T hidden = -kInfinity;
    Biases(in, query, span, weights);
    weights.push_back(in[kSink][At(kSink, query)]);
    if (std::ranges::all_of(weights, [&](const T& bias) { return bias == hidden; })) {
      weights.clear();
      return hidden;
    }
    std::vector<T> dots(span.count);
    DotRows(Terms::kProducts, in[kQuery].subspan(query * depth_, depth_),
            &in[kKey][(span.head + span.first) * depth_], std::span<T>(dots));
    const T scale = in[kKeyScale][At(kKeyScale, query)] * settings_.scale;
    for (size_t j = 0; j < dots.size(); ++j) {
      if (weights[j] == hidden) continue;
      const T product = dots[j] * scale;
      weights[j] += settings_.cap > 0 ? tanh(product / settings_.cap) * settings_.cap : product;
    }
    const auto top = std::max_element(weights.begin(), weights.end());
    T highest = *top;
    ToWeights<T>(weights);
    highest = highest - log(*top);
    return highest;
  }

  // One error for all of a row that the rule cannot bound.
  std::optional<Error> WholeRow(const Frame& frame, const Arguments<double>& in,
                                const std::array<Errors, kRoles>& received, int64_t query,
                                std::span<const double> biases) const {
    for (size_t role = kFirst; role <= kValueScale; ++role) {
      const int64_t at = At(role, query);
      const double value = in[role][at];
      const bool usable = role < kKeyScale || (value > 0 && value < kInfinity);
      if (!usable || !received[role].At(at, value).IsExact(value)) return Error::Anything();
    }
    const bool spoiled =
        std::ranges::any_of(in[kQuery].subspan(query * depth_, depth_), IsNan<double>) &&
        std::ranges::any_of(biases, [](double bias) { return bias != -kInfinity; });
    if (!spoiled) return std::nullopt;
    // A maximum that ignores NaN finds no score, and the row may then pass for an empty one.
    const bool certain = !frame.declared.max_ignores_nan && !IsComputed(operands[kQuery]);
    return certain ? frame.arithmetic.Nonfinite(kNan) : Error::Anything();
  }

  Settings settings_;
  int64_t keys_ = 0;
  int64_t depth_ = 0;
  int64_t width_ = 0;
  int64_t sharing_ = 0;  // Heads of queries for each head of keys.
  std::array<Shape, kRoles> strides_;
};

}  // namespace

AttentionState SpanAttention(const Value& query, const Value& key, const Value& value,
                             const SpanAttentionOptions& options) {
  Check(options.first && options.length && options.position,
        "attention needs each query's first key, length and position");
  const auto given = [](const Value& operand, double fallback) {
    return operand ? operand : Value(fallback);
  };
  const Value both = Apply<SpanAttentionNode>(
      Outputs{query, key, value, options.first, options.length, options.position,
              given(options.key_scale, 1), given(options.value_scale, 1), given(options.slope, 0),
              given(options.sink, -kInfinity), given(options.bias, 0)},
      Settings{options.scale, options.cap, options.before, options.after,
               options.longest > 0 ? options.longest : key.size(-2)});
  const int64_t width = value.size(-1);
  return {Slice(both, -1, 0, width), Slice(both, -1, width, width + 1)};
}

std::vector<Loader> SpanAttentionLoaders() {
  return {{"span_attention", kRoles, kRoles, [](const Record& r, const Outputs& in) {
             return Apply<SpanAttentionNode>(
                 in, Settings{r.Reals("scale", 1)[0], r.Reals("cap", 1)[0], r.Int("before"),
                              r.Int("after"), r.Int("longest")});
           }}};
}

}  // namespace opcert
