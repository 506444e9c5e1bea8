#include "reference/primitives/elementwise/binary.h"

#include "reference/primitives/loaders.h"
#include "reference/primitives/reductions/extremum.h"

namespace opcert {
namespace {

// The node whose errors are wanted.
struct Step {
  Frame& frame;
  const Node* node;
};

// Whether a comparison may take this number, which is not zero, for zero.
bool MayBeFlushed(const Step& step, double value) {
  const ElementType type = step.node->type;
  return IsFloat(type) && !step.frame.declared.keeps_subnormals && value != 0 &&
         std::abs(value) < FormatOf(type).Tiny();
}

// A kernel that decides on flushed numbers may still hand on the number itself.
Error Admitting(Error error, double value) {
  if (error.HasNoBound()) return error;
  error.low = std::min(error.low, value);
  error.high = std::max(error.high, value);
  return error;
}

// Each function gives its value. One that rounds once gives its error for finite, bounded operands,
// and any other all of its bound.
struct Arithmetical {
  static constexpr bool kRoundsOnce = true;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }
  static Spread Rewriting(const Arithmetic& arithmetic, double /*a*/, double /*b*/, double y) {
    if (y == 0) return {};
    // Distributed over a sum, it gives two narrow intermediates that may each be subnormal.
    const FloatFormat between = arithmetic.declared.intermediates;
    return arithmetic.Operations(y, 2) + Spread::Worst(between == kF64 ? 0 : between.Ulp(0));
  }
};

Error Corners(double a, double b, double c, double d, const Spread& spread) {
  return {std::min({a, b, c, d}), std::max({a, b, c, d}), spread.variance, spread.drift};
}

struct Add : Arithmetical {
  static constexpr const char* kName = "add";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a + b;
  }
  static Error Carry(const Uncertain& a, const Uncertain& b) {
    return {a.error.low + b.error.low, a.error.high + b.error.high,
            a.error.variance + b.error.variance, a.error.drift + b.error.drift};
  }
  // Either operand may have been added to something else first.
  static Spread Own(const Arithmetic& arithmetic, double a, double b, double y) {
    return arithmetic.Operations(std::abs(y)) +
           arithmetic.Operations(std::min(std::abs(a), std::abs(b)));
  }
  static bool CanBeExact(double /*b*/) { return true; }
  // What regrouping adds: the operands may never meet, and so never cancel.
  static Spread Rewriting(const Arithmetic& arithmetic, double a, double b, double /*y*/) {
    if (a == 0 || b == 0) return {};
    const double size = std::abs(a) + std::abs(b);
    return arithmetic.Operations(size, 2) +
           arithmetic.Narrowing(arithmetic.declared.intermediates) * size;
  }
};

struct Subtract : Add {
  static constexpr const char* kName = "subtract";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a - b;
  }
  static Error Carry(const Uncertain& a, const Uncertain& b) { return Add::Carry(a, Negated(b)); }
};

struct Multiply : Arithmetical {
  static constexpr const char* kName = "multiply";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a * b;
  }
  static Error Carry(const Uncertain& a, const Uncertain& b) {
    const Error& x = a.error;
    const Error& y = b.error;
    const double most_a = std::max(-x.low, x.high);
    const double most_b = std::max(-y.low, y.high);
    return Corners(x.low * y.low, x.low * y.high, x.high * y.low, x.high * y.high,
                   {.variance = x.variance * most_b * most_b + y.variance * most_a * most_a,
                    .drift = x.drift * most_b + y.drift * most_a});
  }
  static Spread Own(const Arithmetic& arithmetic, double /*a*/, double /*b*/, double y) {
    return arithmetic.Operations(std::abs(y));
  }
  static bool CanBeExact(double /*b*/) { return true; }
};

struct Divide : Arithmetical {
  static constexpr const char* kName = "divide";
  static ElementType Type(const Value& a, const Value& b) {
    const ElementType type = CommonType(a, b);
    return IsFloat(type) ? type : ElementType::kF32;
  }
  template <class T>
  static T Of(const T& a, const T& b) {
    return a / b;
  }
  static Error Carry(const Uncertain& a, const Uncertain& b) {
    const Error& x = a.error;
    const Error& y = b.error;
    if (y.low <= 0 && y.high >= 0) return Error::Anything();
    const double gain = 1 / std::min(std::abs(y.low), std::abs(y.high));
    return Corners(x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high,
                   x.About(a.value) * gain + y.About(b.value) * (std::abs(a.value) * gain * gain));
  }
  // A kernel may multiply by a rounded reciprocal, whose error is the same for equal divisors.
  static Spread Own(const Arithmetic& arithmetic, double a, double /*b*/, double y) {
    return arithmetic.Operations(std::abs(y)) +
           Spread::Worst(arithmetic.Operations(std::abs(y)).radius) +
           Spread::Smooth(arithmetic.u_division * std::abs(y)) +
           Spread::Worst(std::min(arithmetic.tiny * std::abs(a), std::abs(y)));
  }
  static bool CanBeExact(double b) { return std::abs(b) == Pow2(Exponent(b)); }
};

struct Power {
  static constexpr const char* kName = "pow";
  static constexpr bool kRoundsOnce = false;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }
  static double Of(double a, double b) { return std::pow(a, b); }
  static Precise Of(const Precise& a, const Precise& b) {
    const double near = std::pow(static_cast<double>(a), static_cast<double>(b));
    if (!std::isnormal(near) || !std::isnormal(static_cast<double>(a)) ||
        !std::isnormal(static_cast<double>(b))) {
      return near;
    }
    return exp(log(a < 0 ? a * -1 : a) * b) * std::copysign(1.0, near);
  }
  static Error Bound(const Step& step, const Uncertain& a, const Uncertain& b) {
    const Arithmetic& arithmetic = step.frame.arithmetic;
    const double y = Of(a.value, b.value);
    const bool exact = a.error.IsExact(a.value) && b.error.IsExact(b.value);
    if (!IsFloat(step.node->type)) {
      const bool defined = exact && b.value >= 0 && HoldsWhole(step.node->type, y, y);
      return defined ? Error::Exact(y) : Error::Anything();
    }
    if (!std::isfinite(a.value + b.value + y)) {
      return !exact ? Error::Anything() : std::isnan(y) ? arithmetic.Nonfinite(y) : Error::Exact(y);
    }
    const Error carried = exact ? Error::Exact(y) : Carry(a, b, y);
    const double most = std::max(-carried.low, carried.high);
    if (carried.IsAnything()) return carried;
    if (arithmetic.MayOverflow(most)) return Overflowing(step.frame, step.node, carried);
    // The looser of CUDA's and OpenCL's. Libraries also take exp(b·log a), which carries the errors
    // of the logarithm and of the product into the exponent.
    double ulps = 16;
    const Math math = arithmetic.declared.math;
    if (math != Math::kPrecise && a.value != 0) {
      ulps += 6 * std::abs(b.value * std::log(std::abs(a.value)));
    }
    const double near_one = math == Math::kFast ? 0x1p-21 * std::abs(b.value) : 0;
    const double share = std::expm1(2 * arithmetic.u * ulps + near_one);
    // A negative power may be the reciprocal of one that overflows.
    const double tiny = arithmetic.declared.accumulator.Tiny();
    const double lost = std::max(arithmetic.tiny, b.value < 0 && most < tiny ? most : 0);
    return carried.Widened(Spread::Smooth(most == 0 ? 0 : share * most) + Spread::Worst(lost));
  }

  static Error Carry(const Uncertain& a, const Uncertain& b, double y) {
    const Error& x = a.error;
    const Error& z = b.error;
    // At 0 it has a pole or a kink, and below 0 only whole powers are real.
    if (x.HasNoBound() || z.HasNoBound() || !(x.low > 0 || (x.high < 0 && z.IsExact(b.value)))) {
      return Error::Anything();
    }
    const Error ends =
        Corners(Of(x.low, z.low), Of(x.low, z.high), Of(x.high, z.low), Of(x.high, z.high), {});
    if (!std::isfinite(ends.low + ends.high)) return Error::Anything();
    const double most = std::max(-ends.low, ends.high);
    const double least_base = std::min(std::abs(x.low), std::abs(x.high));
    const double most_log =
        std::max(std::abs(std::log(std::abs(x.low))), std::abs(std::log(std::abs(x.high))));
    const Spread spread = x.About(a.value) * (most * std::max(-z.low, z.high) / least_base) +
                          z.About(b.value) * (most * most_log);
    // A curve turns errors of either sign into errors of one.
    const double bend = std::abs((ends.high - y) + (ends.low - y)) / 2;
    return {ends.low, ends.high, spread.variance, spread.drift + bend};
  }
};

// Division with a whole quotient, which is rounded down if `kFloors` and else cut toward zero.
template <bool kFloors>
struct WholeDivision {
  static constexpr bool kRoundsOnce = false;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }

  static double Cut(double x) { return kFloors ? std::floor(x) : std::trunc(x); }
  // Whether the result of fmod, which is exact, is one b away from the remainder.
  static bool Wraps(double rest, double b) { return kFloors && rest != 0 && (rest < 0) != (b < 0); }
  static double QuotientOf(double a, double b) {
    if (!std::isfinite(a / b)) return a / b;
    const double rest = std::fmod(a, b);
    return std::nearbyint((a - rest) / b) - (Wraps(rest, b) ? 1 : 0);
  }
  static bool Unknown(const Uncertain& a, const Uncertain& b) {
    return a.error.HasNoBound() || b.error.HasNoBound() ||
           (b.error.low <= 0 && b.error.high >= 0 && !b.error.IsExact(0));
  }

  // Every quotient that the operands' errors allow, if a / b may also be rounded before it is cut.
  static Interval Quotients(const Arithmetic& arithmetic, bool rounded, const Uncertain& a,
                            const Uncertain& b) {
    const Error& x = a.error;
    const Error& y = b.error;
    const Error whole = x.IsExact(a.value) && y.IsExact(b.value)
                            ? Error::Exact(QuotientOf(a.value, b.value))
                            : Corners(QuotientOf(x.low, y.low), QuotientOf(x.low, y.high),
                                      QuotientOf(x.high, y.low), QuotientOf(x.high, y.high), {});
    if (!rounded) return {whole.low, whole.high};
    const Error real = Corners(x.low / y.low, x.low / y.high, x.high / y.low, x.high / y.high, {});
    const double most = std::max(-real.low, real.high);
    if (most == 0) return {0, 0};
    // Rounding keeps order, so it can reach a whole number but never leave one.
    const double u = std::max(arithmetic.u, arithmetic.declared.intermediates.Roundoff());
    const double reach = u * most + arithmetic.tiny;
    // A division that is not rounded correctly can. So can the steps of the form that starts from
    // fmod, where the quotient is too large for them to be rounded back to it.
    const bool coarse = 8 * u * most > 1 || arithmetic.truncates;
    const double stray = (arithmetic.u_division + (coarse ? 8 * u : 0)) * most;
    const auto near = [&](double q, double side) {
      const double nearest = std::nearbyint(q);
      const double plain = Cut(std::abs(q - nearest) <= reach ? nearest : q);
      return stray > 0 ? Cut(q + side * (stray + reach)) : plain;
    };
    return {std::min(whole.low, near(real.low, -1)), std::max(whole.high, near(real.high, 1))};
  }
};

template <bool kFloors>
struct WholeQuotient : WholeDivision<kFloors> {
  using Base = WholeDivision<kFloors>;
  static constexpr const char* kName = kFloors ? "floor_divide" : "trunc_divide";
  template <class T>
  static T Of(const T& a, const T& b) {
    return Base::QuotientOf(static_cast<double>(a), static_cast<double>(b));
  }
  static Error Bound(const Step& step, const Uncertain& a, const Uncertain& b) {
    const Arithmetic& arithmetic = step.frame.arithmetic;
    const ElementType type = step.node->type;
    const double y = Of(a.value, b.value);
    // On an infinite operand, the two forms disagree.
    if (Base::Unknown(a, b) || std::isinf(a.value) || std::isinf(b.value)) return Error::Anything();
    if (!std::isfinite(y)) {
      return IsFloat(type) && a.error.IsExact(a.value) ? arithmetic.Nonfinite(y)
                                                       : Error::Anything();
    }
    const auto [low, high] = Base::Quotients(arithmetic, IsFloat(type), a, b);
    const bool fits =
        IsFloat(type) ? !arithmetic.MayOverflow(std::max(-low, high)) : HoldsWhole(type, low, high);
    return fits ? Error::Between(y, low, high) : Error::Anything();
  }
};

template <bool kFloors>
struct Rest : WholeDivision<kFloors> {
  using Base = WholeDivision<kFloors>;
  static constexpr const char* kName = kFloors ? "remainder" : "fmod";
  template <class T>
  static T Of(const T& a, const T& b) {
    const auto divisor = static_cast<double>(b);
    const double rest = std::fmod(static_cast<double>(a), divisor);
    return Base::Wraps(rest, divisor) ? rest + divisor : rest;
  }
  static Error Bound(const Step& step, const Uncertain& a, const Uncertain& b) {
    const Error error = Rounded(step, a, b);
    const double rest = std::fmod(a.value, b.value);
    return kFloors && MayBeFlushed(step, rest) ? Admitting(error, rest) : error;
  }
  static Error Rounded(const Step& step, const Uncertain& a, const Uncertain& b) {
    const Arithmetic& arithmetic = step.frame.arithmetic;
    const bool real = IsFloat(step.node->type);
    const double y = Of(a.value, b.value);
    if (Base::Unknown(a, b)) return Error::Anything();
    if (std::isnan(y)) return real ? arithmetic.Nonfinite(y) : Error::Anything();
    // Libraries also take a - b·quotient, which rounds that product, or makes it NaN.
    const bool multiplies = real && arithmetic.declared.math != Math::kPrecise;
    if (std::isinf(b.value)) {
      const bool owed = !multiplies && arithmetic.declared.propagates_nonfinite && y == a.value;
      return owed && a.error.IsExact(y) ? a.error : Error::Anything();
    }
    const auto [low, high] = Base::Quotients(arithmetic, multiplies, a, b);
    const double most = std::max(-low, high);
    if (real && arithmetic.MayOverflow(most)) return Error::Anything();
    Spread spread = a.error.About(a.value) + b.error.About(b.value) * most;
    if (multiplies && most > 0) {
      const double product = most * std::abs(b.value);
      if (arithmetic.MayOverflow(product)) return Error::Anything();
      spread += arithmetic.Operations(product, 2);
    }
    if (real && (a.value < 0) != (b.value < 0) && kFloors) {
      spread += arithmetic.Operations(std::abs(y));
    }
    if (low == high) return Error::Around(y, spread);
    const double q = Base::QuotientOf(a.value, b.value);
    const double first = y + (q - low) * b.value;
    const double last = y + (q - high) * b.value;
    return Error::Between(y, std::min(first, last) - spread.radius,
                          std::max(first, last) + spread.radius);
  }
};

struct Max {
  static constexpr const char* kName = "maximum";
  static constexpr bool kRoundsOnce = false;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }
  template <class T>
  static T Of(const T& a, const T& b) {
    return Greater(a, b);
  }
  static Error Bound(const Step& step, const Uncertain& a, const Uncertain& b) {
    return WithFlushedTie(step, a.value, b.value, GreaterError(step.frame.arithmetic, a, b));
  }
  static Error WithFlushedTie(const Step& step, double a, double b, const Error& error) {
    const bool tie = !std::isnan(a + b) && MayBeFlushed(step, std::max(std::abs(a), std::abs(b)));
    return tie ? Admitting(Admitting(error, a), b) : error;
  }
};

struct Min : Max {
  static constexpr const char* kName = "minimum";
  template <class T>
  static T Of(const T& a, const T& b) {
    return b < a || IsNan(b) ? b : a;
  }
  static Error Bound(const Step& step, const Uncertain& a, const Uncertain& b) {
    const Error greater = GreaterError(step.frame.arithmetic, Negated(a), Negated(b));
    return WithFlushedTie(step, a.value, b.value, Negated({0, greater}).error);
  }
};

struct IsLess {
  static constexpr const char* kName = "less";
  static constexpr bool kRoundsOnce = false;
  static ElementType Type(const Value& /*a*/, const Value& /*b*/) { return ElementType::kBool; }
  template <class T>
  static T Of(const T& a, const T& b) {
    return a < b ? 1 : 0;
  }
  static Error Bound(const Step& /*step*/, const Uncertain& a, const Uncertain& b) {
    return Error::Between(Of(a.value, b.value), Of(a.error.high, b.error.low),
                          Of(a.error.low, b.error.high));
  }
};

struct IsEqual : IsLess {
  static constexpr const char* kName = "equal";
  template <class T>
  static T Of(const T& a, const T& b) {
    return a == b ? 1 : 0;
  }
  static Error Bound(const Step& /*step*/, const Uncertain& a, const Uncertain& b) {
    const bool apart = a.error.high < b.error.low || b.error.high < a.error.low;
    const bool certain = apart || (a.error.IsExact(a.value) && b.error.IsExact(b.value));
    const double value = Of(a.value, b.value);
    return certain ? Error::Exact(value) : Error::Between(value, 0, 1);
  }
};

template <class Function>
class Binary : public Primitive<Binary<Function>, Elementwise> {
 public:
  Binary(const Value& a, const Value& b) : Primitive<Binary, Elementwise>({a, b}) {
    this->type = Function::Type(a, b);
  }

  Record Save() const override { return {Function::kName}; }
  std::string_view Rule() const override { return "elementwise"; }

  template <class T>
  void Define(const Arguments<T>& in, std::span<T> out) const {
    const std::span<const T> a = in[0];
    const std::span<const T> b = in[1];
    this->template ForEach<2>(
        [&](int64_t i, const auto& at) { out[i] = Function::Of(a[at[0]], b[at[1]]); });
  }

  Errors Bound(Frame& frame) const override {
    const UncertainTensor a(frame, this->operands[0]);
    const UncertainTensor b(frame, this->operands[1]);
    const std::span<const double> y = frame.Values(this);
    const bool real = IsFloat(this->type);
    // A negative power of an integer is not one.
    if (!real && a.errors.AllExact() && b.errors.AllExact() && !std::is_same_v<Function, Power> &&
        std::ranges::all_of(y, [&](double n) { return HoldsWhole(this->type, n, n); })) {
      return {};
    }
    const bool rewritten = frame.MayBeRewritten(this);
    Errors errors(y.size());
    this->template ForEach<2>([&](int64_t i, const auto& at) {
      if constexpr (Function::kRoundsOnce) {
        errors[i] = Rounded(frame, real, rewritten, a[at[0]], b[at[1]], y[i]);
      } else {
        errors[i] = Function::Bound({frame, this}, a[at[0]], b[at[1]]);
      }
    });
    return errors;
  }

 private:
  Error Rounded(Frame& frame, bool real, bool rewritten, const Uncertain& a, const Uncertain& b,
                double y) const {
    const Arithmetic& arithmetic = frame.arithmetic;
    if (!std::isfinite(a.value + b.value + y)) [[unlikely]] {
      // With an operand that may be zero, or of either sign, so may the infinity be.
      const bool shaky = !a.error.IsExact(a.value) || !b.error.IsExact(b.value);
      const Error ends = Function::Carry(a, b);
      // At an end of 0 the result is NaN, which the least and the greatest corner do not show.
      const auto at_ends = {
          Function::Of(a.error.low, b.error.high), Function::Of(a.error.high, b.error.low),
          Function::Of(a.error.low, b.error.low), Function::Of(a.error.high, b.error.high)};
      const bool certain =
          ends.low == y && ends.high == y &&
          std::ranges::none_of(at_ends, [](double end) { return std::isnan(end); });
      if (shaky && std::isinf(y) && !certain) return Error::Anything();
      // Nor need it be the zero that makes NaN of an infinity.
      if (shaky && std::isnan(y) && !std::isnan(a.value) && !std::isnan(b.value)) {
        return Error::Anything();
      }
      return Degenerate(arithmetic, y, a, b).value_or(Error::Exact(y));
    }
    // A divisor without a bound may be 0.
    if (std::is_same_v<Function, Divide> && b.error.HasNoBound()) return Error::Anything();
    if (const auto degenerate = Degenerate(arithmetic, y, a, b)) return *degenerate;
    const Error carried = Function::Carry(a, b);
    const double most = std::max(-carried.low, carried.high);
    if (!real)
      return HoldsWhole(this->type, carried.low, carried.high) ? carried : Error::Anything();
    if (arithmetic.MayOverflow(most)) {
      return rewritten ? Error::Anything() : Overflowing(frame, this, carried);
    }
    const Spread more =
        rewritten ? Function::Rewriting(arithmetic, a.value, b.value, most) : Spread{};
    const bool exact = carried.IsExact(y) && Function::CanBeExact(b.value) && arithmetic.Holds(y);
    if (exact && more.radius == 0) return carried;
    Spread own = Function::Own(arithmetic, a.value, b.value, most) + more;
    if (std::is_base_of_v<Add, Function> && frame.Thorough()) {
      own += AsRepeatedTerm(arithmetic, 0, a.value, b, most) +
             AsRepeatedTerm(arithmetic, 1, b.value, a, most);
    }
    return carried.Widened(own);
  }

  // If that operand is broadcast, and meets numbers that the kernel has rounded.
  Spread AsRepeatedTerm(const Arithmetic& arithmetic, size_t operand, double term,
                        const Uncertain& other, double size) const {
    const int64_t distinct = ElementCount(this->operands[operand].shape());
    if (distinct == ElementCount(this->shape) || other.error.IsExact(other.value)) return {};
    return arithmetic.RepeatedTerm(term, size, distinct);
  }
};

template <class Function>
Loader LoaderOf() {
  return {Function::kName, 2, 2,
          [](const Record&, const Outputs& in) { return Apply<Binary<Function>>(in[0], in[1]); }};
}

}  // namespace

Value operator+(const Value& a, const Value& b) { return Apply<Binary<Add>>(a, b); }
Value operator-(const Value& a, const Value& b) { return Apply<Binary<Subtract>>(a, b); }
Value operator*(const Value& a, const Value& b) { return Apply<Binary<Multiply>>(a, b); }
Value operator/(const Value& a, const Value& b) { return Apply<Binary<Divide>>(a, b); }
Value Pow(const Value& a, const Value& b) { return Apply<Binary<Power>>(a, b); }
Value FloorDivide(const Value& a, const Value& b) {
  return Apply<Binary<WholeQuotient<true>>>(a, b);
}
Value Remainder(const Value& a, const Value& b) { return Apply<Binary<Rest<true>>>(a, b); }
Value TruncDivide(const Value& a, const Value& b) {
  return Apply<Binary<WholeQuotient<false>>>(a, b);
}
Value Fmod(const Value& a, const Value& b) { return Apply<Binary<Rest<false>>>(a, b); }
Value Maximum(const Value& a, const Value& b) { return Apply<Binary<Max>>(a, b); }
Value Minimum(const Value& a, const Value& b) { return Apply<Binary<Min>>(a, b); }
Value Less(const Value& a, const Value& b) { return Apply<Binary<IsLess>>(a, b); }
Value Equal(const Value& a, const Value& b) { return Apply<Binary<IsEqual>>(a, b); }

std::vector<Loader> BinaryLoaders() {
  return {LoaderOf<Add>(),        LoaderOf<Subtract>(),
          LoaderOf<Multiply>(),   LoaderOf<Divide>(),
          LoaderOf<Max>(),        LoaderOf<Min>(),
          LoaderOf<IsLess>(),     LoaderOf<IsEqual>(),
          LoaderOf<Power>(),      LoaderOf<WholeQuotient<true>>(),
          LoaderOf<Rest<true>>(), LoaderOf<WholeQuotient<false>>(),
          LoaderOf<Rest<false>>()};
}

}  // namespace opcert
