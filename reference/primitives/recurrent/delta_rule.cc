#include "reference/primitives/recurrent/delta_rule.h"

#include "reference/bounds/delta_state.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"

namespace opcert {
namespace {

enum Role : uint8_t { kValues, kKeys, kQueries, kLogDecays, kRates, kInitial };

struct Extents {
  int64_t steps = 0;
  int64_t depth = 0;
  int64_t width = 0;
};

// One head's S.
template <class T>
class Memory {
 public:
  Memory(const Extents& extents, std::span<const T> initial)
      : width_(extents.width), elements_(extents.depth * extents.width), recalled_(width_) {
    std::ranges::copy(initial, elements_.begin());
  }

  std::span<const T> Elements() const { return elements_; }
  // keyᵀS, as the last step found it.
  std::span<const T> Recalled() const { return recalled_; }

  void Read(std::span<const T> key, std::span<T> out) const {
    std::ranges::fill(out, T(0));
    for (int64_t i = 0; i < std::ssize(key); ++i) {
      for (int64_t j = 0; j < width_; ++j) out[j] += key[i] * elements_[i * width_ + j];
    }
  }

  void Write(const T& log_decay, const T& rate, std::span<const T> key, std::span<const T> value) {
    const T decay = exp(log_decay);
    for (T& element : elements_) element = element * decay;
    Read(key, recalled_);
    for (int64_t i = 0; i < std::ssize(key); ++i) {
      const T share = rate * key[i];
      for (int64_t j = 0; j < width_; ++j) {
        elements_[i * width_ + j] += share * (value[j] - recalled_[j]);
      }
    }
  }

 private:
  int64_t width_;
  std::vector<T> elements_;
  std::vector<T> recalled_;
};

template <class T>
std::span<T> Row(std::span<T> all, int64_t row, int64_t length) {
  return all.subspan(row * length, length);
}

// The errors of one head's results.
class HeadRule {
 public:
  HeadRule(const Arithmetic& arithmetic, const std::vector<UncertainTensor>& in,
           const Extents& extents, int64_t head)
      : arithmetic_(arithmetic),
        in_(in),
        n_(extents),
        head_(head),
        memory_(n_, in.size() > kInitial ? Row(in[kInitial].values, head, n_.depth * n_.width)
                                         : std::span<const double>()),
        spoilt_(n_.width),
        nan_(n_.width),
        ones_(n_.depth, 1),
        squares_(n_.width) {}

  void Bound(std::span<const double> y, const Errors& errors) {
    const int64_t first = head_ * (n_.steps + n_.depth) * n_.width;
    const Spread initial = InitialError();
    DeltaStateError state(arithmetic_, n_.depth, Row(in_[kLogDecays].values, head_, n_.steps),
                          LargestColumn(ones_), initial);
    const auto set = [&](int64_t row, const Spread& spread, bool sound, bool nan) {
      for (int64_t j = 0, i = first + row * n_.width; j < n_.width; ++j, ++i) {
        errors[i] = nan || nan_[j]         ? arithmetic_.Nonfinite(y[i])
                    : sound && !spoilt_[j] ? FromSum(y[i], spread)
                                           : Error::Anything();
      }
    };
    bool overflowed = false;
    for (int64_t t = 0; t < n_.steps; ++t) {
      const int64_t at = head_ * n_.steps + t;
      if (t % Decays::kChunk == 0) SpoilChunk(at, std::min(Decays::kChunk, n_.steps - t));
      NoteNans(at);
      const DeltaStep step = Step(at);
      state.Step(step);
      if (!overflowed && state.MayOverflow(step.key.norm)) {
        overflowed = true;
        spoilt_.assign(n_.width, true);
        // As in SpoilChunk, it reaches the chunk's earlier steps.
        for (int64_t i = (t - t % Decays::kChunk) * n_.width; i < t * n_.width; ++i) {
          if (!std::isnan(y[first + i])) errors[first + i] = Error::Anything();
        }
      }
      const DeltaVector query = VectorOf(in_[kQueries], at);
      const double result = Largest(y.subspan(first + t * n_.width, n_.width));
      const bool sound = std::isfinite(query.norm + query.error.radius);
      set(t, state.OfOutput(query, LargestColumn(query.values), result),
          sound && !state.MayOverflow(query.norm),
          std::isnan(query.norm) && !std::isnan(query.error.variance));
    }
    for (int64_t i = 0; i < n_.depth; ++i) {
      set(n_.steps + i, state.OfRow(i, Largest(Row(memory_.Elements(), i, n_.width))), true, false);
    }
  }

 private:
  static bool IsSound(const Uncertain& x) {
    return std::isfinite(x.value) && !x.error.HasNoBound();
  }
  static bool IsGivenNan(const Uncertain& x) {
    return std::isnan(x.value) && !x.error.IsAnything();
  }
  static Spread ErrorOf(const Uncertain& x) { return x.error.About(x.value); }
  static Spread Greater(const Spread& a, const Spread& b) {
    return {std::max(a.radius, b.radius), std::max(a.variance, b.variance),
            std::max(a.drift, b.drift)};
  }

  // Calls visit(element) for those of a step that reach every column.
  template <class Visit>
  void ForEachShared(int64_t at, Visit visit) const {
    visit(in_[kLogDecays][at]);
    visit(in_[kRates][at]);
    for (int64_t i = 0; i < n_.depth; ++i) visit(in_[kKeys][at * n_.depth + i]);
  }

  // A chunk's products are masked with zeros, so what is no number spoils its earlier steps too.
  void SpoilChunk(int64_t first, int64_t count) {
    bool sound = true;
    for (int64_t at = first; at < first + count; ++at) {
      ForEachShared(at, [&](const Uncertain& x) { sound = sound && IsSound(x); });
      for (int64_t j = 0; j < n_.width; ++j) {
        if (!IsSound(in_[kValues][at * n_.width + j])) spoilt_[j] = true;
      }
    }
    if (!sound) spoilt_.assign(n_.width, true);
  }

  // Only a NaN that is given is one in every form. Infinities may or may not meet.
  void NoteNans(int64_t at) {
    bool all = false;
    ForEachShared(at, [&](const Uncertain& x) { all = all || IsGivenNan(x); });
    for (int64_t j = 0; j < n_.width; ++j) {
      if (all || IsGivenNan(in_[kValues][at * n_.width + j])) nan_[j] = true;
    }
  }

  Spread InitialError() {
    Spread error;
    for (int64_t i = 0, count = n_.depth * n_.width; in_.size() > kInitial && i < count; ++i) {
      const Uncertain element = in_[kInitial][head_ * count + i];
      if (IsSound(element)) error = Greater(error, ErrorOf(element));
      if (!IsSound(element)) spoilt_[i % n_.width] = true;
      if (IsGivenNan(element)) nan_[i % n_.width] = true;
    }
    const double root = std::sqrt(static_cast<double>(n_.depth));
    return {error.radius * root, error.variance, error.drift * root};
  }

  DeltaVector VectorOf(const UncertainTensor& rows, int64_t at) const {
    DeltaVector vector = {.values = Row(rows.values, at, n_.depth)};
    Spread squares;
    for (int64_t i = 0; i < n_.depth; ++i) {
      const Spread error = ErrorOf(rows[at * n_.depth + i]);
      vector.norm += vector.values[i] * vector.values[i];
      squares.radius += error.radius * error.radius;
      squares.drift += error.drift * error.drift;
      if (std::isnan(error.variance) || error.variance > squares.variance) {
        squares.variance = error.variance;
      }
    }
    vector.norm = std::sqrt(vector.norm);
    vector.error = {std::sqrt(squares.radius), squares.variance, std::sqrt(squares.drift)};
    return vector;
  }

  DeltaStep Step(int64_t at) {
    const std::span<const double> value = Row(in_[kValues].values, at, n_.width);
    DeltaStep step = {.key = VectorOf(in_[kKeys], at),
                      .log_decay = in_[kLogDecays].values[at],
                      .rate = in_[kRates].values[at],
                      .value = Largest(value),
                      .log_decay_error = ErrorOf(in_[kLogDecays][at]),
                      .rate_error = ErrorOf(in_[kRates][at])};
    for (int64_t j = 0; j < n_.width; ++j) {
      if (spoilt_[j]) continue;
      step.value_error = Greater(step.value_error, ErrorOf(in_[kValues][at * n_.width + j]));
    }
    step.terms = LargestColumn(step.key.values) * std::exp(step.log_decay);
    memory_.Write(step.log_decay, step.rate, step.key.values, value);
    step.recalled = Largest(memory_.Recalled());
    step.state = LargestColumn(ones_);
    return step;
  }

  // Of one element for each column.
  double Largest(std::span<const double> row) const {
    double largest = 0;
    for (int64_t j = 0; j < n_.width; ++j) {
      if (!spoilt_[j]) largest = std::max(largest, std::abs(row[j]));
    }
    return largest;
  }

  // The 2-norm, with each row of S scaled by its weight.
  double LargestColumn(std::span<const double> weights) {
    const std::span<const double> elements = memory_.Elements();
    std::ranges::fill(squares_, 0);
    for (int64_t i = 0; i < n_.depth; ++i) {
      for (int64_t j = 0; j < n_.width; ++j) {
        const double term = weights[i] * elements[i * n_.width + j];
        squares_[j] += term * term;
      }
    }
    return std::sqrt(Largest(squares_));
  }

  const Arithmetic& arithmetic_;
  const std::vector<UncertainTensor>& in_;
  Extents n_;
  int64_t head_;
  Memory<double> memory_;
  // For each column: whether nothing is known of it, and whether it must be NaN.
  std::vector<bool> spoilt_;
  std::vector<bool> nan_;
  std::vector<double> ones_;
  std::vector<double> squares_;
};

// Its rows are the outputs of all steps, and then the last state.
class DeltaRuleNode : public Primitive<DeltaRuleNode> {
 public:
  explicit DeltaRuleNode(Outputs of) {
    operands = std::move(of);
    n_ = {operands[kValues].size(-2), operands[kKeys].size(-1), operands[kValues].size(-1)};
    const auto matrices = [&](int64_t rows, int64_t columns) {
      Shape sizes = operands[kValues].shape();
      sizes.end()[-2] = rows;
      sizes.back() = columns;
      return sizes;
    };
    const std::array shapes = {matrices(n_.steps, n_.width), matrices(n_.steps, n_.depth),
                               matrices(n_.steps, n_.depth), matrices(n_.steps, 1),
                               matrices(n_.steps, 1),        matrices(n_.depth, n_.width)};
    for (size_t i = 0; i < operands.size(); ++i) {
      if (operands[i].shape() == shapes[i]) continue;
      Check(false, "the delta rule needs an operand of {}, and has one of {}", ShapeText(shapes[i]),
            ShapeText(operands[i].shape()));
    }
    shape = matrices(n_.steps + n_.depth, n_.width);
    heads_ = ElementCount(matrices(1, 1));
  }

  Record Save() const override { return {"delta_rule"}; }
  // The bound's covariance is depth by depth.
  int64_t Work() const override {
    return Product({heads_, n_.steps, n_.depth, 4 * n_.width + n_.depth});
  }
  int64_t Reduction() const override { return Product({n_.steps, n_.depth}); }
  std::string_view Rule() const override { return "delta"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const int64_t state_size = n_.depth * n_.width;
    for (int64_t head = 0; head < heads_; ++head) {
      const std::span<T> results = Row(out, head, n_.steps * n_.width + state_size);
      Memory<T> memory(n_, operands.size() > kInitial ? Row(in[kInitial], head, state_size)
                                                      : std::span<const T>());
      for (int64_t t = 0, at = head * n_.steps; t < n_.steps; ++t, ++at) {
        memory.Write(in[kLogDecays][at], in[kRates][at], Row(in[kKeys], at, n_.depth),
                     Row(in[kValues], at, n_.width));
        memory.Read(Row(in[kQueries], at, n_.depth), Row(results, t, n_.width));
      }
      std::ranges::copy(memory.Elements(), results.last(state_size).begin());
    }
  }

  Errors Bound(Frame& frame) const override {
    std::vector<UncertainTensor> in;
    in.reserve(operands.size());
    for (const Value& operand : operands) in.emplace_back(frame, operand);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    for (int64_t head = 0; head < heads_; ++head) {
      HeadRule(frame.arithmetic, in, n_, head).Bound(y, errors);
    }
    return errors;
  }

  // The bound reads all columns, and all of the last chunk.
  Value Region(const Box& box, Slicer& slicer) const override {
    const size_t rows = shape.size() - 2;
    const int64_t chunks = (box.start[rows] + box.shape[rows] - 1) / Decays::kChunk + 1;
    const int64_t steps = std::min(n_.steps, chunks * Decays::kChunk);
    Outputs parts;
    for (size_t i = 0; i < operands.size(); ++i) {
      const Box part = box.Along(rows, 0, i == kInitial ? n_.depth : steps)
                           .Along(rows + 1, 0, operands[i].size(-1));
      parts.push_back(slicer(operands[i], part));
    }
    Box within = box;
    std::fill_n(within.start.begin(), rows, 0);
    return Crop(Apply<DeltaRuleNode>(parts), within);
  }

 private:
  Extents n_;
  int64_t heads_ = 0;
};

}  // namespace

DeltaRuleResults DeltaRule(const DeltaRuleOperands& operands) {
  Outputs all = {operands.values, operands.keys, operands.queries, operands.log_decays,
                 operands.rates};
  if (operands.initial) all.push_back(operands.initial);
  const Value rows = Apply<DeltaRuleNode>(std::move(all));
  const int64_t steps = operands.values.size(-2);
  return {Slice(rows, -2, 0, steps), Slice(rows, -2, steps, rows.size(-2))};
}

std::vector<Loader> DeltaRuleLoaders() {
  return {{"delta_rule", 5, 6,
           [](const Record&, const Outputs& in) { return Apply<DeltaRuleNode>(in); }}};
}

}  // namespace opcert
