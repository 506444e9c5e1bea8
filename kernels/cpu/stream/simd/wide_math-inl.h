// Functions of f32 whose steps need f64. Each has a vector form for the operands that it covers,
// and a scalar form for the rest. Those of one operand ignore the second.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

using WideMask = hn::Mask<F64>;

// Adding it rounds to a whole number, and leaves that in the low bits.
constexpr double kRounder = 0x1.8p52;

HWY_INLINE hn::Vec<U64> WideBits(Doubles value) { return hn::BitCast(U64(), value); }

// The parity of the whole number in a sum with kRounder decides the sign.
HWY_INLINE Doubles NegateIfOdd(Doubles value, Doubles shifted) {
  return hn::Xor(value, hn::BitCast(F64(), hn::ShiftLeft<63>(WideBits(shifted))));
}

template <bool kCosine>
struct Wave {
  static HWY_INLINE WideMask Covers(Doubles x, Doubles /*unused*/) {
    return hn::Lt(hn::Abs(x), WideSplat(0x1p26));
  }
  // x = (n - lead) pi + r, so the result is sin(r) with the sign of (-1)^n.
  static HWY_INLINE Doubles Vector(Doubles x, Doubles /*unused*/) {
    const Doubles lead = WideSplat(kCosine ? 0.5 : 0);
    const Doubles shifted =
        hn::Add(hn::MulAdd(x, WideSplat(0.3183098861837907), lead), WideSplat(kRounder));
    const Doubles turns = hn::Sub(hn::Sub(shifted, WideSplat(kRounder)), lead);
    // pi in two parts. The first has 25 bits, so its product is exact.
    const Doubles r = hn::NegMulAdd(turns, WideSplat(3.178650954705639e-8),
                                    hn::NegMulAdd(turns, WideSplat(0x1.921fb5p1), x));
    const Doubles series = Polynomial(hn::Mul(r, r), 1.0 / 6227020800, -1.0 / 39916800,
                                      1.0 / 362880, -1.0 / 5040, 1.0 / 120, -1.0 / 6, 1.0);
    return NegateIfOdd(hn::Mul(r, series), shifted);
  }
  static double Scalar(double x, double /*unused*/) { return kCosine ? std::cos(x) : std::sin(x); }
};

struct RealPower {
  static HWY_INLINE WideMask Covers(Doubles a, Doubles b) {
    const auto real =
        hn::Or(hn::Gt(a, WideSplat(0)), hn::And(hn::Lt(a, WideSplat(0)), hn::Eq(b, hn::Round(b))));
    // Log2(0) is -1023, so such a power vanishes as it should.
    const auto zero = hn::And(hn::Eq(a, WideSplat(0)), hn::Ge(b, WideSplat(0.25)));
    return hn::And(hn::Or(real, zero),
                   hn::And(hn::IsFinite(a), hn::Lt(hn::Abs(b), WideSplat(0x1p50))));
  }
  static HWY_INLINE Doubles Vector(Doubles a, Doubles b) {
    const Doubles size = Exp2(hn::Mul(b, Log2(hn::Abs(a))));
    return hn::IfThenElse(hn::Lt(a, WideSplat(0)),
                          NegateIfOdd(size, hn::Add(b, WideSplat(kRounder))), size);
  }
  static double Scalar(double a, double b) { return std::pow(a, b); }

 private:
  static HWY_INLINE Doubles Log2(Doubles x) {
    // x = 2^n m, where m is within a factor sqrt(2) of 1.
    const auto biased = hn::ShiftRight<52>(WideBits(hn::Mul(x, WideSplat(1.4142135623730951))));
    const Doubles n = hn::Sub(hn::BitCast(F64(), hn::Add(biased, WideBits(WideSplat(kRounder)))),
                              WideSplat(kRounder + 1023));
    const Doubles m = hn::BitCast(
        F64(), hn::Add(hn::Sub(WideBits(x), hn::ShiftLeft<52>(biased)), WideBits(WideSplat(1))));
    const Doubles s = hn::Div(hn::Sub(m, WideSplat(1)), hn::Add(m, WideSplat(1)));
    const Doubles series =
        Polynomial(hn::Mul(s, s), 1.0 / 13, 1.0 / 11, 1.0 / 9, 1.0 / 7, 1.0 / 5, 1.0 / 3, 1.0);
    return hn::MulAdd(hn::Mul(s, WideSplat(2.8853900817779268)), series, n);
  }

  static HWY_INLINE Doubles Exp2(Doubles x) {
    x = AtMost(AtLeast(x, WideSplat(-200)), WideSplat(200));
    const Doubles shifted = hn::Add(x, WideSplat(kRounder));
    const Doubles r =
        hn::Mul(hn::Sub(x, hn::Sub(shifted, WideSplat(kRounder))), WideSplat(0.6931471805599453));
    const Doubles series = Polynomial(r, 1.0 / 40320, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24,
                                      1.0 / 6, 0.5, 1.0, 1.0);
    return hn::BitCast(F64(), hn::Add(WideBits(series), hn::ShiftLeft<52>(WideBits(shifted))));
  }
};

// With a quotient below 2^26, f64 finds its whole part, and holds the product with b.
HWY_INLINE WideMask HasShortQuotient(Doubles a, Doubles b) {
  return hn::And(hn::IsFinite(b), hn::Lt(hn::Abs(a), hn::Mul(hn::Abs(b), WideSplat(0x1p26))));
}

template <bool kFloors>
struct RealRest {
  static HWY_INLINE WideMask Covers(Doubles a, Doubles b) { return HasShortQuotient(a, b); }
  static HWY_INLINE Doubles Vector(Doubles a, Doubles b) {
    const Doubles quotient = hn::Div(a, b);
    return hn::NegMulAdd(kFloors ? hn::Floor(quotient) : hn::Trunc(quotient), b, a);
  }
  static double Scalar(double a, double b) {
    const double rest = std::fmod(a, b);
    return kFloors && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
};

struct RealFlooredQuotient {
  static HWY_INLINE WideMask Covers(Doubles a, Doubles b) { return HasShortQuotient(a, b); }
  static HWY_INLINE Doubles Vector(Doubles a, Doubles b) { return hn::Floor(hn::Div(a, b)); }
  static double Scalar(double a, double b) { return std::floor(a / b); }
};

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
