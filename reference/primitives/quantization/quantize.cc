#include "reference/primitives/quantization/quantize.h"

#include "reference/bounds/requantization.h"
#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

template <class T>
T Clamped(const T& value, const T& low, const T& high) {
  return value < low ? low : high < value ? high : value;
}

Error Within(double value, Interval band, Interval range) {
  if (band.IsAnything()) return Error::Anything();
  band = band.Clamp(range);
  return Error::Between(value, band.low, band.high);
}

// Its last operand is the zero point.
class ToInteger : public Elementwise {
 public:
  ToInteger(Outputs of, ElementType to) : Elementwise(std::move(of)) {
    type = to;
    Check(!IsFloat(to), "quantizing gives an integer type, not {}", Name(to));
  }
  std::string_view Rule() const override { return "requantization"; }

 protected:
  Interval TypeRange() const { return {Lowest(type), Highest(type)}; }
};

class QuantizeNode : public Primitive<QuantizeNode, ToInteger> {
 public:
  using Primitive::Primitive;

  Record Save() const override { return {"quantize", {{"type", std::string(Name(type))}}}; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const Interval range = TypeRange();
    ForEach<3>([&](int64_t i, const auto& at) {
      const T& zero = in[2][at[2]];
      const T steps = in[0][at[0]] / in[1][at[1]];
      out[i] = RoundToEven(Clamped<T>(steps, T(range.low) - zero, T(range.high) - zero)) + zero;
    });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor xs(frame, operands[0]);
    const UncertainTensor scales(frame, operands[1]);
    const UncertainTensor zeros(frame, operands[2]);
    const std::span<const double> y = frame.Values(this);
    const bool given = IsGiven(operands[0]);
    Errors errors(y.size());
    ForEach<3>([&](int64_t i, const auto& at) {
      Uncertain x = xs[at[0]];
      // All that can happen to an input is that it is flushed.
      if (given && !x.error.IsExact(x.value)) {
        x.error = Error::Between(x.value, std::min(x.value, 0.0), std::max(x.value, 0.0));
      }
      errors[i] = Within(y[i], Band(frame.declared, x, scales[at[1]], zeros[at[2]]), TypeRange());
    });
    return errors;
  }

 private:
  static Interval Band(const Declarations& declared, const Uncertain& x, const Uncertain& scale,
                       const Uncertain& zero) {
    const double steps = x.value / scale.value;
    if (std::isnan(steps) || x.error.HasNoBound() || scale.error.HasNoBound() ||
        zero.error.HasNoBound()) {
      return Interval::Anything();
    }
    if (std::isinf(steps)) {
      return declared.propagates_nonfinite ? Interval::Point(steps) : Interval::Anything();
    }
    if (x.error.IsExact(x.value) && scale.error.IsExact(scale.value) &&
        zero.error.IsExact(zero.value)) {
      // A power-of-two scale divides exactly, so a tie is a tie for every kernel.
      const bool tie =
          steps - std::floor(steps) == 0.5 && scale.value == Pow2(Exponent(scale.value));
      if (!tie || declared.quantize_ties == Ties::kAny) return RoundingBand(steps, zero.value);
      const bool even = declared.quantize_ties == Ties::kEven;
      return Interval::Point((even ? std::nearbyint(steps) : std::round(steps)) + zero.value);
    }
    if (scale.error.low <= 0 && scale.error.high >= 0) return Interval::Anything();
    const auto [least, most] =
        std::minmax({x.error.low / scale.error.low, x.error.low / scale.error.high,
                     x.error.high / scale.error.low, x.error.high / scale.error.high});
    return RoundingBand(least, zero.error.low).Hull(RoundingBand(most, zero.error.high));
  }
};

class RequantizeNode : public Primitive<RequantizeNode, ToInteger> {
 public:
  RequantizeNode(Outputs of, const RequantizeOptions& options)
      : Primitive(std::move(of), options.type), options_(options) {
    Check(!IsFloat(operands[kSum].type()), "requantizing takes an integer sum");
    options_.steps = options.steps.Intersect(TypeRange());
    Check(options_.steps.low <= options_.steps.high && options.real.low <= options.real.high,
          "requantizing has an empty range");
    for (size_t k = kXScale; k <= kZeroPoint; ++k) {
      Check(IsGiven(operands[k]) || IsConstant(operands[k]),
            "requantizing takes scales and a zero point that are inputs or constants");
      factors_ = BroadcastShape(factors_, operands[k].shape());
    }
  }

  Record Save() const override {
    return {"requantize",
            {{"type", std::string(Name(type))},
             {"steps", std::vector{options_.steps.low, options_.steps.high}},
             {"real", std::vector{options_.real.low, options_.real.high}},
             {"by_scheme", int64_t{options_.by_scheme}}}};
  }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    struct Stage {
      T multiplier, zero, low, high;
    };
    std::vector<Stage> stages;
    ForEachFactor(in.operands, [&](const T& x, const T& w, const T& y, const T& zero) {
      const Interval range =
          RequantizedRange(options_, static_cast<double>(y), static_cast<double>(zero));
      stages.push_back({x * w / y, zero, T(range.low) - zero, T(range.high) - zero});
    });
    ForEachSum([&](int64_t i, const auto& at) {
      const Stage& stage = stages[at[1]];
      out[i] = RoundToEven(Clamped<T>(in[kSum][at[0]] * stage.multiplier, stage.low, stage.high)) +
               stage.zero;
    });
  }

  Errors Bound(Frame& frame) const override {
    std::vector<std::span<const double>> in;
    in.reserve(operands.size());
    for (const Value& operand : operands) in.push_back(frame.Values(operand));
    std::vector<std::pair<Requantizer, Interval>> stages;
    ForEachFactor(in, [&](double x, double w, double y, double zero) {
      stages.emplace_back(Requantizer(x, w, y, zero), RequantizedRange(options_, y, zero));
    });
    const Requantization scheme =
        options_.by_scheme ? frame.declared.requantization : Requantization::kAny;
    const UncertainTensor sums(frame, operands[kSum]);
    const std::span<const double> y = frame.Values(this);
    Errors errors(y.size());
    ForEachSum([&](int64_t i, const auto& at) {
      const auto& [requantizer, range] = stages[at[1]];
      const Error sum = sums[at[0]].error;
      Interval band = requantizer.Allow(sum.low, scheme);
      if (sum.low < sum.high) band = band.Hull(requantizer.Allow(sum.high, scheme));
      errors[i] = Within(y[i], band, range);
    });
    return errors;
  }

 private:
  enum Role : uint8_t { kSum, kXScale, kWScale, kYScale, kZeroPoint };

  // Calls visit(x_scale, w_scale, y_scale, zero_point) for each element of `factors_`.
  template <class T, class Visit>
  void ForEachFactor(const std::vector<std::span<const T>>& in, Visit visit) const {
    std::array<Shape, 4> strides;
    for (size_t k = 0; k < strides.size(); ++k) {
      strides[k] = BroadcastStrides(operands[kXScale + k].shape(), factors_);
    }
    Walk(factors_, strides, [&](int64_t /*i*/, const auto& at) {
      visit(in[kXScale][at[0]], in[kWScale][at[1]], in[kYScale][at[2]], in[kZeroPoint][at[3]]);
    });
  }
  // Calls visit(index, {index in the sum, index in `factors_`}).
  template <class Visit>
  void ForEachSum(Visit visit) const {
    Walk<2>(shape,
            {BroadcastStrides(operands[kSum].shape(), shape), BroadcastStrides(factors_, shape)},
            visit);
  }

  RequantizeOptions options_;
  Shape factors_;  // Of the scales and the zero point, broadcast together.
};

Interval LoadInterval(const Record& record, std::string_view name) {
  const std::vector<double> ends = record.Reals(name, 2);
  return {ends[0], ends[1]};
}

}  // namespace

Value Quantize(const Value& x, const Value& scale, const Value& zero_point, ElementType type) {
  return Apply<QuantizeNode>(Outputs{x, scale, zero_point}, type);
}

Value Requantize(const Value& sum, const Value& x_scale, const Value& w_scale, const Value& y_scale,
                 const Value& zero_point, const RequantizeOptions& options) {
  return Apply<RequantizeNode>(Outputs{sum, x_scale, w_scale, y_scale, zero_point}, options);
}

Interval RequantizedRange(const RequantizeOptions& options, double y_scale, double zero_point) {
  const Interval steps = options.steps.Intersect({Lowest(options.type), Highest(options.type)});
  const auto quantize = [&](double value) {
    return std::clamp(std::nearbyint(value / y_scale) + zero_point, steps.low, steps.high);
  };
  return {quantize(options.real.low), quantize(options.real.high)};
}

Value ZeroPointOf(const Value& value) {
  return dynamic_cast<const ToInteger*>(value.get()) ? value->operands.back() : Value();
}

std::vector<Loader> QuantizeLoaders() {
  return {{"quantize", 3, 3,
           [](const Record& r, const Outputs& in) { return Apply<QuantizeNode>(in, r.Type()); }},
          {"requantize", 5, 5, [](const Record& r, const Outputs& in) {
             return Apply<RequantizeNode>(in,
                                          RequantizeOptions{.type = r.Type(),
                                                            .steps = LoadInterval(r, "steps"),
                                                            .real = LoadInterval(r, "real"),
                                                            .by_scheme = r.Int("by_scheme") != 0});
           }}};
}

}  // namespace opcert
