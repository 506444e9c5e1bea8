#include "reference/primitives/reductions/normalize.h"

#include "reference/bounds/coherence.h"
#include "reference/dense/contraction.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/view.h"

namespace opcert {
namespace {

// Past this relative error in the statistics, a first-order bound says nothing.
constexpr double kFirstOrderLimit = 0.1;
// The operand's errors are carried with their second order, so they may go further.
constexpr double kCarriedLimit = 0.3;

template <class T>
struct Statistics {
  T mean;
  T deviation;  // sqrt(variance + eps)
};

// An element's error is shift + stretch * |z|, beside what it brings itself.
struct RowError {
  Spread shift;
  Spread stretch;
};

class NormalizeNode : public Primitive<NormalizeNode> {
 public:
  NormalizeNode(const Value& x, double eps, bool centred)
      : eps_(eps), centred_(centred), length_(x.size(-1)) {
    Check(eps >= 0, "eps={} must not be negative", eps);
    operands = {x};
    shape = x.shape();
  }

  Record Save() const override {
    return {centred_ ? "standardize" : "rms_normalize", {{"eps", std::vector{eps_}}}};
  }
  int64_t Work() const override { return Product({4, ElementCount(shape)}); }
  int64_t Reduction() const override { return length_; }
  std::string_view Rule() const override { return "normalization"; }
  int64_t ErrorGroup(int64_t index) const override { return index / length_; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (size_t start = 0; start < out.size(); start += length_) {
      const auto [mean, deviation] = MomentsOf(in[0].subspan(start, length_));
      for (size_t i = start; i < start + length_; ++i) out[i] = (in[0][i] - mean) / deviation;
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> z = frame.Values(this);
    const int64_t rows = std::ssize(z) / length_;
    const auto row_of = [&](std::span<const double> all, int64_t row) {
      return all.subspan(row * length_, length_);
    };
    const Coherences of_means(frame, this, 'm', rows, centred_ ? length_ : 0, [&](int64_t row) {
      return AsFactors(Terms::kProducts, row_of(x.values, row));
    });
    const Coherences of_squares(frame, this, 's', rows, length_, [&](int64_t row) {
      return AsFactors(Terms::kSquares, row_of(z, row));
    });
    Errors errors(z.size());
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t start = row * length_;
      const Statistics<double> moments = MomentsOf(row_of(x.values, row));
      const RowError own = Own(frame, moments, of_means[row], of_squares[row]);
      double moved = 0;
      const RowError carried = Carried(x, z, start, moments.deviation, moved);
      const double reach = std::max(frame.Reach(own.shift), frame.Reach(own.stretch));
      const bool sound = !std::isnan(carried.shift.variance) && !MayOverflow(frame, moments, moved);
      const bool bounded = sound && reach <= kFirstOrderLimit && moved <= kCarriedLimit;
      const Error open = sound && DividesSafely(frame.arithmetic, moments, moved)
                             ? Error::Unbounded()
                             : Error::Anything();
      const double gain = 1 / (1 - moved);
      const Spread shift = (own.shift + carried.shift) * gain;
      const Spread stretch = (own.stretch + carried.stretch) * gain;
      for (int64_t i = start; i < start + length_; ++i) {
        if (!std::isfinite(z[i])) {
          // A rounded mean leaves a constant row some deviation to divide by.
          const bool certain = x.errors.AllExact() && (moments.deviation != 0 || moments.mean == 0);
          errors[i] = certain ? frame.arithmetic.Nonfinite(z[i]) : Error::Anything();
        } else if (!bounded) {
          errors[i] = open;
        } else {
          Spread spread = shift + stretch * std::abs(z[i]);
          if (moved > 0) spread += x.errors[i].About(x.values[i]) * (gain / moments.deviation);
          errors[i] = Error::Around(z[i], spread);
        }
      }
    }
    return errors;
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    const size_t last = shape.size() - 1;
    const Value rows =
        Apply<NormalizeNode>(slicer(operands[0], box.Along(last, 0, length_)), eps_, centred_);
    return Slice(rows, -1, box.start[last], box.start[last] + box.shape[last]);
  }

 private:
  template <class T>
  Statistics<T> MomentsOf(std::span<const T> values) const {
    const T count = static_cast<double>(length_);
    T mean = 0;
    if (centred_) {
      for (const T& value : values) mean += value;
      mean = mean / count;
    }
    T squares = 0;
    for (const T& value : values) squares += (value - mean) * (value - mean);
    return {mean, sqrt(squares / count + eps_)};
  }

  // The mean errs in proportion to |x|, which is large against the deviation when the mean is.
  RowError Own(Frame& frame, const Statistics<double>& moments, double mean_coherence,
               double square_coherence) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    const double deviation = moments.deviation;
    const double offset = std::abs(moments.mean) / deviation;
    const double condition = std::sqrt(1 + offset * offset);
    const double depth = arithmetic.Depth(length_);
    const auto sum = [&](double coherence) {
      return arithmetic.Summing({depth, condition, condition, coherence});
    };
    // This includes a reciprocal square root of 2 ulps.
    const Spread steps =
        Spread::Smooth((6 * arithmetic.u_sum + 2 * arithmetic.u_division) * condition) +
        Spread::Worst(2 * arithmetic.tiny * (1 + deviation) / (deviation * deviation));
    RowError error = {.shift = centred_ ? sum(mean_coherence) + steps
                                        : Spread::Worst(arithmetic.tiny * (1 + 1 / deviation)),
                      .stretch = sum(square_coherence) + steps};
    if (const FloatFormat format = frame.declared.Narrowed(Intermediate::kStatistics);
        format != kF64) {
      // The mean, the variance and the reciprocal deviation may each be rounded.
      const Spread once = arithmetic.Narrowing(format);
      const double lost = arithmetic.Underflow(format);
      const Spread shift = once * offset + Spread::Worst(std::min(offset, lost / deviation));
      const double variance = deviation * deviation;
      error.shift += shift;
      error.stretch += once + once + Spread::Worst(shift.radius * shift.radius / 2) +
                       Spread::Worst(variance - eps_ < format.Tiny() ? lost / variance : 0);
    }
    return error;
  }

  // `moved` becomes the most that the deviation can change by, as a share of itself.
  RowError Carried(const UncertainTensor& x, std::span<const double> z, int64_t start,
                   double deviation, double& moved) const {
    if (x.errors.AllExact()) return {};
    const auto count = static_cast<double>(length_);
    RowError error;
    double likely_squares = 0;
    for (int64_t i = start; i < start + length_; ++i) {
      const Spread spread = x.errors[i].About(x.values[i]) * (1 / deviation);
      error.shift += spread * (centred_ ? 1 / count : 0);
      error.stretch += spread * (std::abs(z[i]) / count);
      moved += spread.radius * spread.radius / count;
      likely_squares += (spread.variance + spread.drift * spread.drift) / count;
      if (x.errors[i].IsAnything()) return {.shift = {.variance = kNan}};
    }
    if (!(moved < kInfinity)) {
      moved = kInfinity;
      return {};
    }
    // The two are made of the same errors.
    error.shift.variance *= 2;
    error.stretch.variance *= 2;
    error.stretch += {moved / 2, 0, likely_squares / 2};
    moved = std::sqrt(moved);
    return error;
  }

  bool MayOverflow(Frame& frame, const Statistics<double>& moments, double moved) const {
    const double widest = moments.deviation * (1 + std::min(moved, 1.0));
    const double most = std::max(widest * widest, std::abs(moments.mean));
    const FloatFormat statistics = frame.declared.Narrowed(Intermediate::kStatistics);
    return frame.arithmetic.MayOverflow((1 + 2 * kFirstOrderLimit) * static_cast<double>(length_) *
                                        most) ||
           std::max(most, 1 / moments.deviation) > statistics.Largest();
  }

  // However wrong the statistics are, the result is finite unless the deviation can become 0.
  bool DividesSafely(const Arithmetic& arithmetic, const Statistics<double>& moments,
                     double moved) const {
    const FloatFormat statistics = arithmetic.declared.Narrowed(Intermediate::kStatistics);
    const double tiny = std::max(arithmetic.tiny, arithmetic.Underflow(statistics));
    const double variance = moments.deviation * moments.deviation;
    const double squares = variance + moments.mean * moments.mean;
    if (arithmetic.MayOverflow(2 * static_cast<double>(length_) * squares)) return false;
    return eps_ >= tiny ||
           8 * arithmetic.u * std::sqrt(squares / variance) + 2 * tiny / variance + moved <=
               kFirstOrderLimit;
  }

  double eps_;
  bool centred_;
  int64_t length_;
};

}  // namespace

Value Standardize(const Value& x, double eps) { return Apply<NormalizeNode>(x, eps, true); }
Value RmsNormalize(const Value& x, double eps) { return Apply<NormalizeNode>(x, eps, false); }

std::vector<Loader> NormalizeLoaders() {
  return {
      {"standardize", 1, 1,
       [](const Record& r, const Outputs& in) { return Standardize(in[0], r.Reals("eps", 1)[0]); }},
      {"rms_normalize", 1, 1, [](const Record& r, const Outputs& in) {
         return RmsNormalize(in[0], r.Reals("eps", 1)[0]);
       }}};
}

}  // namespace opcert
