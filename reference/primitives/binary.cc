#include "reference/primitives/binary.h"

#include "reference/primitives/extremum.h"
#include "reference/primitives/loaders.h"

namespace opcert {
namespace {

// Each function gives its value, and its error for finite, bounded operands.
struct Arithmetical {
  static constexpr bool kRounds = true;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }
  static Spread Rewriting(const Arithmetic& arithmetic, double /*a*/, double /*b*/, double y) {
    return y == 0 ? Spread{} : arithmetic.Operations(y, 2);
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
    return a == 0 || b == 0 ? Spread{} : arithmetic.Operations(std::abs(a) + std::abs(b), 2);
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

struct Max {
  static constexpr const char* kName = "maximum";
  static constexpr bool kRounds = false;
  static ElementType Type(const Value& a, const Value& b) { return CommonType(a, b); }
  template <class T>
  static T Of(const T& a, const T& b) {
    return Greater(a, b);
  }
  static Error Bound(const Arithmetic& arithmetic, const Uncertain& a, const Uncertain& b) {
    return GreaterError(arithmetic, a, b);
  }
};

struct Min : Max {
  static constexpr const char* kName = "minimum";
  template <class T>
  static T Of(const T& a, const T& b) {
    return b < a || IsNan(b) ? b : a;
  }
  static Error Bound(const Arithmetic& arithmetic, const Uncertain& a, const Uncertain& b) {
    return Negated({0, GreaterError(arithmetic, Negated(a), Negated(b))}).error;
  }
};

struct IsLess {
  static constexpr const char* kName = "less";
  static constexpr bool kRounds = false;
  static ElementType Type(const Value& /*a*/, const Value& /*b*/) { return ElementType::kBool; }
  template <class T>
  static T Of(const T& a, const T& b) {
    return a < b ? 1 : 0;
  }
  static Error Bound(const Arithmetic& /*arithmetic*/, const Uncertain& a, const Uncertain& b) {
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
  static Error Bound(const Arithmetic& /*arithmetic*/, const Uncertain& a, const Uncertain& b) {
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
    if (!real && a.errors.AllExact() && b.errors.AllExact() && frame.LargestOf(this) <= INT32_MAX) {
      return {};
    }
    const bool rewritten = frame.MayBeRewritten(this);
    Errors errors(y.size());
    this->template ForEach<2>([&](int64_t i, const auto& at) {
      if constexpr (Function::kRounds) {
        errors[i] = Rounded(frame.arithmetic, real, rewritten, a[at[0]], b[at[1]], y[i]);
      } else {
        errors[i] = Function::Bound(frame.arithmetic, a[at[0]], b[at[1]]);
      }
    });
    return errors;
  }

 private:
  static Error Rounded(const Arithmetic& arithmetic, bool real, bool rewritten, const Uncertain& a,
                       const Uncertain& b, double y) {
    if (!std::isfinite(a.value + b.value + y)) [[unlikely]] {
      // With an operand that may be zero, or of either sign, so may the infinity be.
      const bool shaky = !a.error.IsExact(a.value) || !b.error.IsExact(b.value);
      const Error ends = Function::Carry(a, b);
      if (shaky && std::isinf(y) && !(ends.low == y && ends.high == y)) return Error::Anything();
      return Degenerate(arithmetic, y, a, b).value_or(Error::Exact(y));
    }
    // A divisor without a bound may be 0.
    if (std::is_same_v<Function, Divide> && b.error.HasNoBound()) return Error::Anything();
    if (const auto degenerate = Degenerate(arithmetic, y, a, b)) return *degenerate;
    const Error carried = Function::Carry(a, b);
    const double most = std::max(-carried.low, carried.high);
    if (!real) return most <= INT32_MAX ? carried : Error::Anything();
    if (arithmetic.MayOverflow(most)) return Error::Anything();
    const Spread more =
        rewritten ? Function::Rewriting(arithmetic, a.value, b.value, most) : Spread{};
    const bool exact = carried.IsExact(y) && Function::CanBeExact(b.value) && arithmetic.Holds(y);
    if (exact && more.radius == 0) return carried;
    return carried.Widened(Function::Own(arithmetic, a.value, b.value, most) + more);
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
Value Maximum(const Value& a, const Value& b) { return Apply<Binary<Max>>(a, b); }
Value Minimum(const Value& a, const Value& b) { return Apply<Binary<Min>>(a, b); }
Value Less(const Value& a, const Value& b) { return Apply<Binary<IsLess>>(a, b); }
Value Equal(const Value& a, const Value& b) { return Apply<Binary<IsEqual>>(a, b); }

std::vector<Loader> BinaryLoaders() {
  return {LoaderOf<Add>(), LoaderOf<Subtract>(), LoaderOf<Multiply>(), LoaderOf<Divide>(),
          LoaderOf<Max>(), LoaderOf<Min>(),      LoaderOf<IsLess>(),   LoaderOf<IsEqual>()};
}

}  // namespace opcert
