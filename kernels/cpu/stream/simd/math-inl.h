// Functions of f32, within the errors of math=precise with or without FMA. They keep NaN and
// subnormal numbers.

namespace opcert::kernels::cpu::stream::HWY_NAMESPACE {

// ln 2 in two parts, the first so short that its product with an exponent is exact.
constexpr float kLn2High = 0.693359375F;
constexpr float kLn2Low = -2.12194440e-4F;

// Returns r, where x = n ln 2 + r. `exponent` is n, shifted to an f32's exponent.
HWY_INLINE Floats SplitOffLn2(Floats x, Words& exponent) {
  // Adding 1.5 * 2^23 rounds to n, and leaves it in the low bits.
  const Floats shifted = hn::MulAdd(x, Splat(1.44269504F), Splat(0x1.8p23F));
  const Floats n = hn::Sub(shifted, Splat(0x1.8p23F));
  exponent = hn::ShiftLeft<23>(Bits(shifted));
  return hn::NegMulAdd(n, Splat(kLn2Low), hn::NegMulAdd(n, Splat(kLn2High), x));
}

// (e^r - 1 - r) / r^2, for such an r.
HWY_INLINE Floats ExpCurve(Floats r) {
  return Polynomial(r, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F);
}

// e^x * scale * undo. 2^n may be out of range, but not its product with `scale`, a power of two.
HWY_INLINE Floats ScaledExp(Floats x, Floats scale, Floats undo) {
  // Lanes that underflow compute e^0 instead, since underflow is slow on many processors.
  const auto vanishes = hn::Lt(x, Splat(-104));
  Words exponent;
  const Floats r = SplitOffLn2(hn::IfThenZeroElse(vanishes, x), exponent);
  const Floats series = hn::MulAdd(hn::MulAdd(ExpCurve(r), r, Splat(1)), r, Splat(1));
  const Floats power = FromBits(hn::Add(exponent, Bits(scale)));
  return hn::IfThenZeroElse(vanishes, hn::Mul(hn::Mul(series, power), undo));
}

// e^x for x <= 0, to about one ulp, and exactly 1 at 0.
HWY_INLINE Floats Decay(Floats x) { return ScaledExp(x, Splat(0x1p64F), Splat(0x1p-64F)); }

HWY_INLINE Floats Exp(Floats x) {
  const auto falls = hn::Lt(x, Splat(0));
  return ScaledExp(AtMost(x, Splat(89)), hn::IfThenElse(falls, Splat(0x1p64F), Splat(0x1p-64F)),
                   hn::IfThenElse(falls, Splat(0x1p-64F), Splat(0x1p64F)));
}

// ln(x * 2^doublings) + nudge, for a normal x > 0 and a small nudge.
HWY_INLINE Floats LogOfNormal(Floats x, Floats doublings, Floats nudge) {
  // x = 2^n (1 + f), where 1 + f is within a factor sqrt(2) of 1.
  const Words moved = hn::Sub(Bits(x), Bits(Splat(0.70710678F)));
  const Floats n =
      hn::Add(hn::ConvertTo(F32(), hn::ShiftRight<23>(hn::BitCast(S32(), moved))), doublings);
  const Floats f = hn::Sub(FromBits(hn::Sub(Bits(x), hn::And(moved, Word(0xFF800000)))), Splat(1));
  // ln(1 + f) = 2 atanh(s) = f - s (f - rest), which leaves the leading term exact.
  const Floats s = hn::Div(f, hn::Add(f, Splat(2)));
  const Floats square = hn::Mul(s, s);
  const Floats rest = hn::Mul(square, Polynomial(square, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3));
  const Floats small = hn::NegMulAdd(s, hn::Sub(f, rest), hn::MulAdd(n, Splat(kLn2Low), nudge));
  return hn::MulAdd(n, Splat(kLn2High), hn::Add(f, small));
}

// `log` where x is positive and finite, and else the logarithm of x.
HWY_INLINE Floats WithLogEnds(Floats x, Floats log) {
  const Floats below = hn::IfThenElse(hn::Eq(x, Splat(0)), Splat(-kInfinity), hn::NaN(F32()));
  return hn::IfThenElse(hn::Gt(x, Splat(0)), hn::IfThenElse(hn::Lt(x, Splat(kInfinity)), log, x),
                        below);
}

HWY_INLINE Floats Log(Floats x) {
  const auto subnormal = hn::Lt(x, Splat(0x1p-126F));
  const Floats normal = hn::IfThenElse(subnormal, hn::Mul(x, Splat(0x1p24F)), x);
  return WithLogEnds(x, LogOfNormal(normal, hn::IfThenElseZero(subnormal, Splat(-24)), Splat(0)));
}

HWY_INLINE Floats Log1p(Floats x) {
  const Floats sum = hn::Add(x, Splat(1));
  const Floats lost = hn::Sub(x, hn::Sub(sum, Splat(1)));
  return WithLogEnds(sum, LogOfNormal(sum, Splat(0), hn::Div(lost, sum)));
}

HWY_INLINE Floats Sigmoid(Floats x) {
  const Floats decay = Decay(hn::Neg(hn::Abs(x)));
  return hn::Div(hn::IfThenElse(hn::Lt(x, Splat(0)), decay, Splat(1)), hn::Add(decay, Splat(1)));
}

HWY_INLINE Floats Softplus(Floats x) {
  return hn::Add(AtLeast(x, Splat(0)), Log1p(Decay(hn::Neg(hn::Abs(x)))));
}

// t / (t + 2) with t = e^2|x| - 1, which is formed without cancelling.
HWY_INLINE Floats Tanh(Floats x) {
  Words exponent;
  const Floats r = SplitOffLn2(hn::Mul(AtMost(hn::Abs(x), Splat(10)), Splat(2)), exponent);
  const Floats power = FromBits(hn::Add(exponent, Bits(Splat(1))));
  const Floats t =
      hn::MulAdd(hn::MulAdd(hn::Mul(r, r), ExpCurve(r), r), power, hn::Sub(power, Splat(1)));
  return hn::CopySignToAbs(hn::Div(t, hn::Add(t, Splat(2))), x);
}

// erf(x) for |x| < 1: the sum of (-x²)^k / (k! (2k + 1)), times 2x / sqrt(pi).
HWY_INLINE Floats ErfNearZero(Floats x, Floats square) {
  const Floats series =
      Polynomial(square, 1.0F / 76204800, -1.0F / 6894720, 1.0F / 685440, -1.0F / 75600,
                 1.0F / 9360, -1.0F / 1320, 1.0F / 216, -1.0F / 42, 1.0F / 10, -1.0F / 3, 1.0F);
  return hn::Mul(x, hn::Mul(series, Splat(1.12837917F)));
}

// erfc|x| to about 1e-7, by formula 7.1.26 of Abramowitz and Stegun.
HWY_INLINE Floats ErfTail(Floats x, Floats square) {
  const Floats t = hn::Div(Splat(1), hn::MulAdd(hn::Abs(x), Splat(0.3275911F), Splat(1)));
  const Floats fit =
      Polynomial(t, 1.061405429F, -1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F);
  return hn::Mul(hn::Mul(fit, t), Decay(hn::Neg(square)));
}

HWY_INLINE Floats Erf(Floats x) {
  const Floats square = hn::Mul(x, x);
  return hn::IfThenElse(hn::Lt(square, Splat(1)), ErfNearZero(x, square),
                        hn::CopySignToAbs(hn::Sub(Splat(1), ErfTail(x, square)), x));
}

HWY_INLINE Floats Gelu(Floats h) {
  const Floats x = hn::Mul(h, Splat(0.70710678F));
  const Floats square = hn::Mul(x, x);
  const Floats near = hn::MulAdd(ErfNearZero(x, square), Splat(0.5F), Splat(0.5F));
  const Floats tail = hn::Mul(ErfTail(x, square), Splat(0.5F));
  const Floats far = hn::IfThenElse(hn::Lt(x, Splat(0)), tail, hn::Sub(Splat(1), tail));
  return hn::Mul(h, hn::IfThenElse(hn::Lt(square, Splat(1)), near, far));
}

// (1 + tanh(a)) / 2 is the sigmoid of 2a.
HWY_INLINE Floats GeluByTanh(Floats x) {
  const Floats slope = hn::MulAdd(hn::Mul(x, x), Splat(0.0713548163F), Splat(1.59576912F));
  return hn::Mul(x, Sigmoid(hn::Mul(x, slope)));
}

HWY_INLINE Floats Silu(Floats x) { return hn::Mul(x, Sigmoid(x)); }

HWY_INLINE Floats HardSwish(Floats x) {
  const Floats ramp = AtMost(AtLeast(hn::Add(x, Splat(3)), Splat(0)), Splat(6));
  return hn::Mul(x, hn::Div(ramp, Splat(6)));
}

}  // namespace opcert::kernels::cpu::stream::HWY_NAMESPACE
