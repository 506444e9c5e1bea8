#include "reference/primitives/reductions/moments.h"

#include "reference/bounds/coherence.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/lines.h"

namespace opcert {
namespace {

template <class T>
struct Moments {
  T mean;
  T variance;  // Without a correction.
};

template <class T>
Moments<T> MomentsOf(const std::vector<T>& values) {
  const T count = static_cast<double>(values.size());
  T mean = 0;
  for (const T& value : values) mean += value;
  mean = mean / count;
  T squares = 0;
  for (const T& value : values) squares += (value - mean) * (value - mean);
  return {mean, squares / count};
}

class MomentNode : public Primitive<MomentNode, AlongLines> {
 public:
  // Without a correction, it is the mean.
  MomentNode(const Value& x, int64_t axis, std::optional<int64_t> correction)
      : Primitive(x, axis, true),
        correction_(correction),
        count_(static_cast<double>(lines_.length)) {
    Check(!correction || (*correction >= 0 && *correction < lines_.length),
          "correction={} must be from 0 to below the {} elements of the axis",
          correction.value_or(0), lines_.length);
  }

  Record Save() const override {
    if (!correction_) return {"running_mean", {{"axis", axis_}}};
    return {"variance", {{"axis", axis_}, {"correction", *correction_}}};
  }
  std::string_view Rule() const override { return "normalization"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (int64_t line = 0; line < lines_.count; ++line) {
      const auto [mean, variance] = MomentsOf(Line(in[0], line));
      out[line] = correction_ ? variance * count_ / Divisor() : mean;
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    const Coherences of_means(frame, this, 'm', lines_.count, lines_.length,
                              [&](int64_t line) { return Line(x.values, line); });
    const Coherences of_squares(frame, this, 's', lines_.count, lines_.length, [&](int64_t line) {
      std::vector<double> terms = Line(x.values, line);
      const double mean = MomentsOf(terms).mean;
      for (double& term : terms) term = (term - mean) * (term - mean);
      return terms;
    });
    return EachError(y.size(), [&](size_t i) {
      const auto line = static_cast<int64_t>(i);
      return BoundLine(frame, Line(x, line), MomentsOf(Line(x.values, line)), y[i], of_means[i],
                       of_squares[i]);
    });
  }

 private:
  double Divisor() const { return count_ - static_cast<double>(correction_.value_or(0)); }

  Error BoundLine(Frame& frame, const std::vector<Uncertain>& elements, Moments<double> moments,
                  double y, double mean_coherence, double square_coherence) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    Spread shift;    // Of the mean, by the elements' own errors.
    Spread stretch;  // Of the variance.
    double largest = 0;
    bool holds_nan = false;
    for (const auto& [value, error] : elements) {
      // Its square may overflow.
      if (error.HasNoBound()) return Error::Anything();
      const Spread own = error.About(value);
      shift += own * (1 / count_);
      stretch += own * (2 * std::abs(value - moments.mean) / count_) +
                 Spread::Worst(frame.Reach(own) * frame.Reach(own) / count_);
      largest = std::max(largest, std::abs(value) + own.radius);
      holds_nan = holds_nan || std::isnan(value);
    }
    // A sum keeps an infinity, and Welford's updates make NaN of it. Merging two lanes keeps it,
    // even in the variance.
    const bool must_be_nan = correction_ ? holds_nan : std::isnan(y);
    if (!std::isfinite(y)) return must_be_nan ? arithmetic.Nonfinite(y) : Error::Anything();
    if (arithmetic.MayOverflow(2 * count_ * largest)) return Error::Anything();

    const double depth = arithmetic.Depth(lines_.length);
    const double steps = 6 * arithmetic.u_sum + 2 * arithmetic.u_division;
    const Spread narrowing =
        arithmetic.Narrowing(frame.declared.Narrowed(Intermediate::kStatistics));
    const double lost = arithmetic.Underflow(frame.declared.Narrowed(Intermediate::kStatistics));
    const double size = std::sqrt(moments.variance + moments.mean * moments.mean);
    const Spread of_mean = arithmetic.Summing({depth, size, size, mean_coherence}) +
                           Spread::Smooth(steps * size) + narrowing * std::abs(moments.mean) +
                           Spread::Worst(lost);
    if (!correction_) return Error::Around(y, shift + of_mean);

    // Each of Welford's updates multiplies a deviation by one that holds the mean's rounding. Two
    // passes are off by only the square of that.
    const double mixed = 2 * size * std::sqrt(moments.variance);
    const double drifted = frame.Reach(of_mean);
    // A lane's first deviation is the element itself, and its first mean is exact only if it fits.
    const bool fits = frame.declared.accumulator.Holds(FormatOf(operands[0].type()));
    const double opening = fits ? 0 : arithmetic.u_sum * largest * largest;
    const Spread spread = stretch + arithmetic.Summing({depth, mixed, mixed, square_coherence}) +
                          Spread::Smooth(steps * mixed) + narrowing * moments.variance +
                          Spread::Worst(drifted * drifted + opening + lost);
    if (arithmetic.MayOverflow(2 * count_ * (moments.variance + spread.radius))) {
      return Error::Anything();
    }
    return Error::Around(y, spread * (count_ / Divisor()));
  }

  std::optional<int64_t> correction_;
  double count_;
};

}  // namespace

Value Variance(const Value& x, int64_t axis, int64_t correction) {
  return Apply<MomentNode>(x, axis, correction);
}

Value RunningMean(const Value& x, int64_t axis) { return Apply<MomentNode>(x, axis, std::nullopt); }

std::vector<Loader> MomentsLoaders() {
  return {{"variance", 1, 1,
           [](const Record& r, const Outputs& in) {
             return Variance(in[0], r.Int("axis"), r.Int("correction"));
           }},
          {"running_mean", 1, 1,
           [](const Record& r, const Outputs& in) { return RunningMean(in[0], r.Int("axis")); }}};
}

}  // namespace opcert
