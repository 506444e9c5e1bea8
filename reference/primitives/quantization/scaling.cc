#include "reference/primitives/quantization/scaling.h"

#include <array>

#include "reference/primitives/elementwise/elementwise.h"
#include "reference/primitives/loaders.h"
#include "reference/primitives/source.h"

namespace opcert {
namespace {

constexpr std::array<std::string_view, 6> kRuleNames = {"ratio", "floor", "ceil",
                                                        "rceil", "even",  "any"};

void CheckCodes(const Codes& codes) {
  Check((!IsFloat(codes.type) || IsMiniFloat(codes.type)) && Lowest(codes.type) < 0,
        "codes have a signed integer or narrow float type, not {}", Name(codes.type));
  Check(codes.top >= 1 && RoundTo(codes.type, codes.top) == codes.top,
        "{} cannot be the greatest code of {}", codes.top, Name(codes.type));
}

// Of a quotient that may be formed through reciprocals, in this many operations.
double QuotientSlack(const Arithmetic& arithmetic, double operations) {
  return operations * std::max(arithmetic.u_sum, kF32.Roundoff()) + arithmetic.u_division +
         2 * arithmetic.Narrowing(arithmetic.declared.intermediates).radius;
}

class ScaleNode : public Primitive<ScaleNode, Elementwise> {
 public:
  ScaleNode(const Value& largest, const Codes& codes, const ScaleOptions& options)
      : Primitive({largest}), codes_(codes), options_(options) {
    type = options.type;
    CheckCodes(codes);
    Check(IsFloat(type), "a scale has a float type, not {}", Name(type));
    Check(options.floor >= 0 && options.floor <= kF32.Largest(), "{} cannot be a scale's floor",
          options.floor);
  }

  Record Save() const override {
    return {"scale_for",
            {{"type", std::string(Name(type))},
             {"codes", std::string(Name(codes_.type))},
             {"top", std::vector{codes_.top}},
             {"rule", std::string(kRuleNames[static_cast<size_t>(options_.rule)])},
             {"floor", std::vector{options_.floor}}}};
  }
  std::string_view Rule() const override { return "scale"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    for (size_t i = 0; i < out.size(); ++i) {
      out[i] = Of(std::abs(static_cast<double>(in[0][i])), false);
    }
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor largest(frame, operands[0]);
    const std::span<const double> y = frame.Values(this);
    return EachError(y.size(), [&](size_t i) {
      const auto [value, error] = largest[i];
      if (error.IsAnything() || error.HasNoBound() || value < 0) return Error::Anything();
      if (!std::isfinite(value)) {
        // No power of two is agreed on for an infinity.
        const bool open = std::isinf(value) && options_.rule != ScaleRule::kRatio;
        return open ? Error::Anything() : frame.arithmetic.Nonfinite(y[i]);
      }
      const double least = std::max(error.low, 0.0);
      const double most = std::max(error.high, options_.floor);
      const double high = Of(most * (1 + Slack(frame.arithmetic, most)), true);
      if (least == 0) return Error::Between(y[i], std::max(Lowest(type), 0.0), std::max(high, 1.0));
      return Error::Between(y[i], Of(least * (1 - Slack(frame.arithmetic, least)), false), high);
    });
  }

 private:
  // `upper` picks among what the rule leaves open.
  double Of(double largest, bool upper) const {
    double scale = largest / codes_.top;
    if (options_.rule != ScaleRule::kRatio && std::isfinite(largest)) {
      const int exponent = std::max(Exponent(largest), -1022);
      const bool twice = Doubles(largest / Pow2(exponent), upper);
      scale = Pow2(std::clamp(exponent - Exponent(codes_.top) + twice, -127, 127));
    }
    return IsMiniFloat(type) ? RoundTo(type, scale) : scale;
  }

  bool Doubles(double significand, bool upper) const {
    switch (options_.rule) {
      case ScaleRule::kCeil:
        return significand > 1;
      case ScaleRule::kRatioCeil:
        return significand > codes_.top / Pow2(Exponent(codes_.top));
      case ScaleRule::kEven:
        return significand >= 2 - FormatOf(codes_.type).Roundoff();
      default:
        return options_.rule == ScaleRule::kAnyPower && upper;
    }
  }

  // As a relative change of the operand.
  double Slack(const Arithmetic& arithmetic, double largest) const {
    if (options_.rule == ScaleRule::kRatio) return QuotientSlack(arithmetic, 4);
    // An exponent may come from a logarithm, which is exact at a power of two.
    if (options_.rule == ScaleRule::kEven || Granule(largest) == largest || largest == 0) return 0;
    const double logarithm = std::abs(Exponent(largest)) + Exponent(codes_.top) + 1;
    return std::min(QuotientSlack(arithmetic, 4) + 4 * logarithm * kF32.Roundoff(), 0.5);
  }

  Codes codes_;
  ScaleOptions options_;
};

class SymmetricNode : public Primitive<SymmetricNode, Elementwise> {
 public:
  SymmetricNode(const Value& x, const Value& scale, const Codes& codes)
      : Primitive({x, scale}), top_(codes.top) {
    type = codes.type;
    CheckCodes(codes);
  }

  Record Save() const override {
    return {"quantize_symmetric", {{"type", std::string(Name(type))}, {"top", std::vector{top_}}}};
  }
  std::string_view Rule() const override { return "requantization"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    ForEach<2>([&](int64_t i, const auto& at) {
      const T& scale = in[1][at[1]];
      out[i] = scale == T(0) ? 0 : Code(static_cast<double>(in[0][at[0]] / scale));
    });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor xs(frame, operands[0]);
    const UncertainTensor scales(frame, operands[1]);
    const std::span<const double> y = frame.Values(this);
    const double slack = QuotientSlack(frame.arithmetic, 6);
    const bool given = IsGiven(operands[0]);
    Errors errors(y.size());
    ForEach<2>([&](int64_t i, const auto& at) {
      Uncertain x = xs[at[0]];
      // Beside subnormal inputs a zero has their error too, but only so that they may be flushed.
      if (given && x.value == 0) x.error = Error::Exact(0);
      errors[i] = Band(frame.arithmetic, slack, x, scales[at[1]], y[i]);
    });
    return errors;
  }

 private:
  double Code(double steps) const { return RoundTo(type, std::clamp(steps, -top_, top_)); }

  Error Band(const Arithmetic& arithmetic, double slack, const Uncertain& x, const Uncertain& scale,
             double y) const {
    const Declarations& declared = arithmetic.declared;
    if (x.error.HasNoBound() || scale.error.HasNoBound() || scale.value < 0) {
      return Error::Anything();
    }
    if (!std::isfinite(x.value + scale.value)) {
      // The clamp may drop a NaN.
      const bool lost =
          std::isnan(x.value / scale.value) && (declared.max_ignores_nan || !HasNan(type));
      return lost || scale.value == 0 ? Error::Anything() : arithmetic.Nonfinite(y);
    }
    if (x.value == 0 && x.error.IsExact(0)) return Error::Exact(0);
    // Any number times this scale is 0.
    if (scale.value == 0) return Error::Between(y, -top_, top_);
    // Its reciprocal may overflow.
    if (scale.error.low < kF32.Tiny()) return Error::Anything();
    double low = std::min(x.error.low / scale.error.low, x.error.low / scale.error.high);
    double high = std::max(x.error.high / scale.error.low, x.error.high / scale.error.high);
    // A power of two divides exactly, so a tie is a tie for every kernel.
    if (low == high && Granule(scale.value) == scale.value && arithmetic.u_division == 0 &&
        arithmetic.Holds(x.value) && declared.intermediates == kF64) {
      slack = declared.quantize_ties == Ties::kAny ? 0x1p-40 : 0;
      if (declared.quantize_ties == Ties::kAway) low = high = low * (1 + 0x1p-40);
    }
    return Error::Between(y, Code(low - slack * std::abs(low)),
                          Code(high + slack * std::abs(high)));
  }

  double top_;
};

class ReturnedNode : public Identity {
 public:
  using Identity::Identity;

  Record Save() const override { return {"as_returned"}; }
  bool OnlySelects() const override { return true; }
  Errors Bound(Frame& frame) const override { return frame.Received(operands[0]); }
  Value Region(const Box& box, Slicer& slicer) const override {
    return AsReturned(slicer(operands[0], box));
  }
};

}  // namespace

ScaleRule ParseScaleRule(std::string_view word) {
  const auto* const found = std::ranges::find(kRuleNames, word);
  if (found == kRuleNames.end()) {
    throw InputError(UnknownName("rule", word, {kRuleNames.begin(), kRuleNames.end()}));
  }
  return static_cast<ScaleRule>(found - kRuleNames.begin());
}

Value ScaleFor(const Value& largest, const Codes& codes, const ScaleOptions& options) {
  return Apply<ScaleNode>(largest, codes, options);
}

Value QuantizeSymmetric(const Value& x, const Value& scale, const Codes& codes) {
  return Apply<SymmetricNode>(x, scale, codes);
}

Value AsReturned(const Value& x) { return Apply<ReturnedNode>(x); }

bool IsAsReturned(const Node& node) { return dynamic_cast<const ReturnedNode*>(&node) != nullptr; }

std::vector<Loader> ScalingLoaders() {
  return {
      {"scale_for", 1, 1,
       [](const Record& r, const Outputs& in) {
         return ScaleFor(in[0], {ParseElementType(r.Word("codes")), r.Reals("top", 1)[0]},
                         {ParseScaleRule(r.Word("rule")), r.Type(), r.Reals("floor", 1)[0]});
       }},
      {"quantize_symmetric", 2, 2,
       [](const Record& r, const Outputs& in) {
         return QuantizeSymmetric(in[0], in[1], {r.Type(), r.Reals("top", 1)[0]});
       }},
      {"as_returned", 1, 1, [](const Record&, const Outputs& in) { return AsReturned(in[0]); }}};
}

}  // namespace opcert
