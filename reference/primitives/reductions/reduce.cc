#include "reference/primitives/reductions/reduce.h"

#include "reference/bounds/coherence.h"
#include "reference/dense/contraction.h"
#include "reference/primitives/elementwise/binary.h"
#include "reference/primitives/elementwise/unary.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/movement/indices.h"
#include "reference/primitives/products/window_record.h"
#include "reference/primitives/reductions/extremum.h"

namespace opcert {
namespace {

constexpr std::array<std::string_view, 4> kPoolingNames = {"max", "sum", "mean", "padded_mean"};

bool IsPlain(const WindowAxis& axis) {
  return axis.kernel == 1 && axis.stride == 1 && axis.pad_begin == 0 && axis.output == axis.input;
}

class PoolNode : public Primitive<PoolNode> {
 public:
  PoolNode(Pooling pooling, const Value& x, WindowAxes window)
      : pooling_(pooling), window_(std::move(window)) {
    operands = {x};
    CheckWindow(window_, x.shape());
    for (size_t axis = x.shape().size() - window_.size(); axis-- > 0;) {
      window_.insert(window_.begin(), {.input = x.shape()[axis], .output = x.shape()[axis]});
    }
    Check(std::ranges::none_of(
              window_,
              [](const WindowAxis& axis) { return !IsPlain(axis) && axis.HasEmptyWindow(); }),
          "a window holds nothing but padding");
    shape = Each(window_, &WindowAxis::output);
    type = IsFloat(x.type()) || pooling == Pooling::kMax ? x.type()
           : pooling == Pooling::kSum                    ? CommonType(x, x)
                                                         : ElementType::kF32;
  }

  Record Save() const override {
    Record record = {"pool", {{"of", std::string(kPoolingNames[static_cast<size_t>(pooling_)])}}};
    SaveWindow(window_, record);
    return record;
  }
  int64_t Reduction() const override { return ElementCount(Each(window_, &WindowAxis::kernel)); }
  int64_t Work() const override { return Product({ElementCount(shape), Reduction()}); }
  std::string_view Rule() const override { return pooling_ == Pooling::kMax ? "maximum" : "sum"; }
  bool OnlySelects() const override { return pooling_ == Pooling::kMax; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    if (pooling_ == Pooling::kMax) {
      std::ranges::copy(Fold(in[0], [](const T& a, const T& b) { return Greater(a, b); }),
                        out.begin());
      return;
    }
    const std::vector<T> sums = Fold(in[0], std::plus<>());
    const std::vector<double> divisors = Divisors(pooling_, window_);
    for (size_t i = 0; i < out.size(); ++i) out[i] = sums[i] / divisors[i];
  }

  Errors Bound(Frame& frame) const override {
    return pooling_ == Pooling::kMax ? BoundMaximum(frame) : BoundSum(frame);
  }

  Value Region(const Box& box, Slicer& slicer) const override {
    WindowAxes window = window_;
    Box needed = box;
    for (size_t i = 0; i < window.size(); ++i) {
      WindowAxis& axis = window[i];
      const int64_t first = axis.Position(box.start[i], 0);
      const int64_t last = axis.Position(box.start[i] + box.shape[i] - 1, axis.kernel - 1);
      needed.start[i] = std::max<int64_t>(first, 0);
      needed.shape[i] = std::min(last + 1, axis.input) - needed.start[i];
      axis.pad_end += axis.input - needed.start[i] - needed.shape[i];
      axis.pad_begin = needed.start[i] - first;
      axis.input = needed.shape[i];
      axis.output = box.shape[i];
    }
    return Pool(pooling_, slicer(operands[0], needed), window);
  }

 private:
  // A window is a box, so its axes are folded one at a time.
  template <class T, class Combine>
  std::vector<T> Fold(std::span<const T> values, Combine combine) const {
    std::vector<T> folded;
    int64_t inner = 1;
    for (size_t a = window_.size(); a-- > 0; inner *= window_[a].output) {
      const WindowAxis& axis = window_[a];
      if (IsPlain(axis)) continue;
      const int64_t outer = std::ssize(values) / axis.input / inner;
      std::vector<T> next(outer * axis.output * inner);
      for (int64_t out = 0; out < axis.output; ++out) {
        const int64_t first = axis.Position(out, axis.FirstTap(out));
        const int64_t taps = axis.EndTap(out) - axis.FirstTap(out);
        for (int64_t o = 0; o < outer; ++o) {
          const T* from = &values[(o * axis.input + first) * inner];
          T* to = &next[(o * axis.output + out) * inner];
          for (int64_t i = 0; i < inner; ++i) {
            T total = from[i];
            for (int64_t tap = 1; tap < taps; ++tap) {
              total = combine(total, from[tap * axis.dilation * inner + i]);
            }
            to[i] = total;
          }
        }
      }
      folded = std::move(next);
      values = folded;
    }
    return folded.empty() ? std::vector<T>(values.begin(), values.end()) : folded;
  }
  std::vector<double> Total(std::span<const double> values) const {
    return Fold(values, std::plus<>());
  }

  std::vector<double> TermsOf(std::span<const double> x, int64_t output) const {
    const Shape at = Coordinates(shape, output);
    Shape offsets = {0};
    for (size_t a = 0; a < window_.size(); ++a) {
      const WindowAxis& axis = window_[a];
      const int64_t first = axis.FirstTap(at[a]);
      for (int64_t& offset : offsets) offset = offset * axis.input + axis.Position(at[a], first);
      offsets = Sums(offsets, Multiples(axis.EndTap(at[a]) - first, axis.dilation));
    }
    std::vector<double> terms(offsets.size());
    std::ranges::transform(offsets, terms.begin(), [&](int64_t offset) { return x[offset]; });
    return terms;
  }

  Errors BoundMaximum(Frame& frame) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    if (x.errors.AllExact() && std::isfinite(frame.LargestOf(this))) return {};
    // A later primitive would compute from the oracle's NaN, and the kernel from its number.
    const bool skips_nan = frame.declared.max_ignores_nan && frame.IsStored(this);
    std::vector<Uncertain> elements(x.values.size());
    for (size_t i = 0; i < elements.size(); ++i) {
      const bool skipped = skips_nan && std::isnan(x.values[i]);
      elements[i] = skipped ? Uncertain{-kInfinity, Error::Exact(-kInfinity)} : x[i];
    }
    const std::vector<Uncertain> greatest =
        Fold(std::span<const Uncertain>(elements), [&](const Uncertain& a, const Uncertain& b) {
          return Uncertain{Greater(a.value, b.value), GreaterError(arithmetic, a, b)};
        });
    return EachError(y.size(), [&](size_t i) {
      const auto& [value, error] = greatest[i];
      if (!std::isnan(y[i]) || !frame.declared.max_ignores_nan) return error;
      return skips_nan && value > -kInfinity && error.IsExact(value) ? error : Error::Anything();
    });
  }

  Errors BoundSum(Frame& frame) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    const UncertainTensor x(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    // A partial sum may wrap, but the oracle's must not round.
    if (!IsFloat(type) && x.errors.AllExact() && frame.LargestOf(this) <= INT32_MAX &&
        frame.LargestOf(operands[0]) * static_cast<double>(Reduction()) < 0x1p53) {
      return {};
    }
    const std::span<const double> magnitudes = frame.Note(
        this, "magnitudes", [&] { return Total(AsFactors(Terms::kMagnitudes, x.values)); });
    std::optional<SpreadArrays> carried;
    if (!x.errors.AllExact()) {
      carried.emplace(x.errors, x.values);
      for (std::vector<double>* part : {&carried->radius, &carried->variance, &carried->drift}) {
        *part = Total(*part);
      }
    }
    const std::vector<double> divisors = Divisors(pooling_, window_);
    const double granule = frame.GranuleOf(operands[0]);
    const bool rewritten = frame.MayBeRewritten(this);
    const auto terms = static_cast<double>(Reduction());
    const Coherences coherences(frame, this, 's', std::ssize(y), Reduction(),
                                [&](int64_t output) { return TermsOf(x.values, output); });
    return EachError(y.size(), [&](size_t i) {
      const double share = 1 / divisors[i];
      Spread spread = carried ? (*carried)[i] * share : Spread{};
      if (!std::isfinite(y[i])) {
        return std::isnan(spread.variance) ? Error::Anything() : arithmetic.Nonfinite(y[i]);
      }
      if (!(spread.drift < 1e50)) {
        return arithmetic.MayOverflow(magnitudes[i]) ? Error::Anything() : FromSum(y[i], spread);
      }
      const double magnitude = magnitudes[i] * share + spread.radius;
      if (!IsFloat(type)) {
        return HoldsWhole(type, 0, magnitude) ? Error::Around(y[i], spread) : Error::Anything();
      }
      const SumShape sum = {terms, magnitude, LargestPartial(y[i], magnitude), coherences[i]};
      Spread own = arithmetic.Summing(sum);
      // The division may be a product with a rounded reciprocal, before or after the sum.
      if (pooling_ != Pooling::kSum) {
        own += Spread::Smooth((3 * arithmetic.u_sum + arithmetic.u_division) * magnitude);
      }
      if (arithmetic.MayOverflow((magnitude + own.radius) * divisors[i])) return Error::Anything();
      // Under any other divisor, terms that are scaled first no longer add up exactly.
      if (spread.radius == 0 && !rewritten &&
          std::has_single_bit(static_cast<uint64_t>(divisors[i])) &&
          arithmetic.SumsExactly(granule * share, magnitude)) {
        own = {};
      }
      if (terms > 1)
        spread += arithmetic.SummingParts({4, magnitudes[i], sum.partial * divisors[i]}) * share;
      return FromSum(y[i], spread + own);
    });
  }

  Pooling pooling_;
  WindowAxes window_;  // Over every axis.
};

Value Reduce(Pooling pooling, const Value& x, int64_t axis) {
  WindowAxes window;
  for (size_t a = x.Axis(axis); a < x.shape().size(); ++a) {
    window.push_back({.input = x.shape()[a], .output = x.shape()[a]});
  }
  std::swap(window[0].kernel, window[0].output);
  return Pool(pooling, x, window);
}

}  // namespace

Value Sum(const Value& x, int64_t axis) { return Reduce(Pooling::kSum, x, axis); }
Value Mean(const Value& x, int64_t axis) { return Reduce(Pooling::kMean, x, axis); }
Value Max(const Value& x, int64_t axis) { return Reduce(Pooling::kMax, x, axis); }

Value Min(const Value& x, int64_t axis) {
  if (IsFloat(x.type())) return -Max(-x, axis);
  // Unlike -x, -1 - x is an integer of the same range.
  const Value minus_one = Indices({1}, {-1});
  return minus_one - Max(minus_one - x, axis);
}

Value Pool(Pooling pooling, const Value& x, const WindowAxes& window) {
  return Apply<PoolNode>(pooling, x, window);
}

// Declared padding counts if asked; what a window hangs over beyond it never does.
std::vector<double> Divisors(Pooling pooling, const WindowAxes& window) {
  std::vector<double> divisors = {1};
  for (const WindowAxis& axis : window) {
    std::vector<double> counts(axis.output, 1);
    for (int64_t out = 0; out < axis.output && pooling != Pooling::kSum; ++out) {
      counts[out] = static_cast<double>(pooling == Pooling::kPaddedMean
                                            ? axis.TapsBefore(out, axis.input + axis.pad_end)
                                            : axis.EndTap(out) - axis.FirstTap(out));
    }
    std::vector<double> longer;
    longer.reserve(divisors.size() * counts.size());
    for (const double outer : divisors) {
      for (const double count : counts) longer.push_back(outer * count);
    }
    divisors = std::move(longer);
  }
  return divisors;
}

std::vector<Loader> ReduceLoaders() {
  return {{"pool", 1, 1, [](const Record& r, const Outputs& in) {
             const auto* const name = std::ranges::find(kPoolingNames, r.Word("of"));
             Check(name != kPoolingNames.end(), "'{}' is no kind of pooling", r.Word("of"));
             return Pool(static_cast<Pooling>(name - kPoolingNames.begin()), in[0], LoadWindow(r));
           }}};
}

}  // namespace opcert
